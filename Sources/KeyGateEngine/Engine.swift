import KeyGateFIDO
import KeyGateModel
import KeyGateOS

/// One person's services, wired together. It adds no behaviour of its own: a request goes through
/// a `Session`.
package struct Engine: Sendable {
  /// Tells the time. Tests pass their own.
  package typealias Clock = @Sendable () -> Moment

  package let locations: Locations
  package let settings: Settings
  /// Ends a wait for a lock or a helper program.
  package let waitLimit: WaitLimit
  package let source: any AuthenticatorSource
  package let now: Clock

  package let keys: KeyStore
  package let attempts: AttemptLedger
  package let log: AuditLog
  package let grace: GraceWindows

  /// `timeout` is the settings' unless it is given.
  package init(
    _ locations: Locations, settings: Settings,
    source: any AuthenticatorSource = HIDAuthenticators(), timeout: Duration? = nil,
    cancellation: Cancellation? = nil, now: @escaping Clock = Moment.now
  ) {
    self.locations = locations
    self.settings = settings
    self.source = source
    self.now = now
    waitLimit = WaitLimit(timeout: timeout ?? settings.timeout, cancellation: cancellation)
    keys = KeyStore(locations, waitLimit: waitLimit)
    attempts = AttemptLedger(locations.ledger, settings: settings, waitLimit: waitLimit, now: now)
    log = AuditLog(locations, waitLimit: waitLimit, now: now)
    grace = GraceWindows(
      locations: locations, settings: settings, keys: keys, attempts: attempts,
      source: source, waitLimit: waitLimit, now: now)
  }
}
