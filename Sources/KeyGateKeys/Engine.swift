import KeyGateOS
import KeyGateProof

/// One person's store, and the keys that this process can reach. A request goes through a
/// `KeySession`.
package struct Engine: Sendable {
  package let store: Store
  package let source: any AuthenticatorSource
  /// Keeps the PIN between requests, if the person has asked for that.
  package var pinKeeper: (any PINKeeper)?

  /// `timeout` is the settings' unless it is given.
  package init(
    _ locations: Locations, settings: Settings,
    source: any AuthenticatorSource = LocalAuthenticators(), timeout: Duration? = nil,
    cancellation: Cancellation? = nil, now: @escaping Store.Clock = Moment.now
  ) {
    store = Store(
      locations, settings: settings, timeout: timeout, cancellation: cancellation, now: now)
    self.source = source
  }

  package var locations: Locations { store.locations }
  package var settings: Settings { store.settings }
  package var waitLimit: WaitLimit { store.waitLimit }
  package var now: Store.Clock { store.now }
  package var keys: KeyStore { store.keys }
  package var attempts: AttemptLedger { store.attempts }
  package var log: AuditLog { store.log }
}
