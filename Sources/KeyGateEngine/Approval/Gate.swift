import KeyGateFIDO
import KeyGateModel
import KeyGateOS

/// The blocking core that the command line, the public API and the PAM service share.
package struct Gate: Sendable {
  package let locations: Locations
  package var settings: Settings
  package private(set) var waitLimit: WaitLimit
  package let source: any AuthenticatorSource
  package let now: @Sendable () -> Moment
  /// A request reads the keys before and after it gets its turn, and 64 take 2 ms to decode.
  let keyringMemo = DocumentMemo<Keyring>()

  package init(
    _ locations: Locations, settings: Settings? = nil,
    source: any AuthenticatorSource = HIDAuthenticators(),
    now: @escaping @Sendable () -> Moment = Moment.now
  ) throws {
    self.settings = try settings ?? Settings(at: locations)
    self.locations = locations
    self.source = source
    self.now = now
    waitLimit = WaitLimit(timeout: self.settings.timeout)
  }

  /// This gate, with its waits for locks and helpers ending at `cancellation` and at `timeout`,
  /// which is the settings' unless given.
  package func limitingWaits(by cancellation: Cancellation, timeout: Duration? = nil) -> Gate {
    var gate = self
    gate.waitLimit = WaitLimit(timeout: timeout ?? settings.timeout, cancellation: cancellation)
    return gate
  }

  /// Returns only after a verified signature by an enrolled key.
  @discardableResult
  package func authenticate(
    _ request: Request, with interaction: any Interaction, cancellation: Cancellation
  ) throws -> Approval {
    _ = try enrolledKeys()
    return try Session(self, request, interaction, cancellation).approve().approval
  }

  package func enrolledKeys() throws -> [KeyRecord] {
    let keys = try loadKeyring().keys
    guard !keys.isEmpty else { throw KeyGateError.nothingEnrolled }
    return keys
  }
}
