/// The blocking core that the command line, the public API and the PAM service share.
package struct Gate: Sendable {
  package let locations: Locations
  package internal(set) var settings: Settings
  package private(set) var waitLimit: WaitLimit
  let bus: any KeyBus
  let now: @Sendable () -> Moment
  /// A request reads the keys before and after it gets its turn, and 64 take 2 ms to decode.
  let keyringMemo = DocumentMemo<Keyring>()

  package init(
    _ locations: Locations, settings: Settings? = nil, bus: any KeyBus = HidrawBus(),
    now: @escaping @Sendable () -> Moment = Moment.now
  ) throws {
    self.settings = try settings ?? Settings(at: locations)
    (self.locations, self.bus, self.now) = (locations, bus, now)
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

  func enrolledKeys() throws -> [KeyRecord] {
    let keys = try loadKeyring().keys
    guard !keys.isEmpty else { throw KeyGateError.nothingEnrolled }
    return keys
  }
}

/// A request that an enrolled key approved.
public struct Approval: Equatable, Sendable {
  /// The name of the key that signed.
  public let keyName: String
  /// Whether the key verified the person, by PIN or fingerprint, beyond sensing a touch.
  public let isVerified: Bool

  let keyID: String
  let plugID: String
  /// The strongest policy that this approval meets.
  let strength: Policy
}
