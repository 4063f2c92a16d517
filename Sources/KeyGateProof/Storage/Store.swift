import KeyGateOS

/// One person's stored keys, attempts and log: under their home, or in root's system store.
package struct Store: Sendable {
  /// Tells the time. Tests pass their own.
  package typealias Clock = @Sendable () -> Moment

  package let locations: Locations
  package let settings: Settings
  /// Ends a wait for a lock or a helper program.
  package let waitLimit: WaitLimit
  package let now: Clock

  package let keys: KeyStore
  package let attempts: AttemptLedger
  package let log: AuditLog

  /// `timeout` is the settings' unless it is given.
  package init(
    _ locations: Locations, settings: Settings, timeout: Duration? = nil,
    cancellation: Cancellation? = nil, now: @escaping Clock = Moment.now
  ) {
    self.locations = locations
    self.settings = settings
    self.now = now
    waitLimit = WaitLimit(timeout: timeout ?? settings.timeout, cancellation: cancellation)
    keys = KeyStore(locations, waitLimit: waitLimit)
    attempts = AttemptLedger(locations.ledger, settings: settings, waitLimit: waitLimit, now: now)
    log = AuditLog(locations, waitLimit: waitLimit, now: now)
  }
}
