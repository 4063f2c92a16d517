import FoundationEssentials
import KeyGateOS

/// What the owner of a key can change on it. Each call takes the key's PIN.
package protocol KeySettings {
  func fingerprints(_ pin: Verification) throws -> [Fingerprint]
  /// Takes samples until the sensor knows the finger. If it throws, the key keeps nothing of that.
  func learnFinger(
    _ pin: Verification, sampleTimeout: Duration, onWaiting: @escaping Authenticator.OnWaiting,
    onSample: (FingerprintSample) -> Void
  ) throws -> Fingerprint
  func rename(_ finger: Fingerprint, to name: String, _ pin: Verification) throws
  func remove(_ finger: Fingerprint, _ pin: Verification) throws
  func toggleAlwaysUv(_ pin: Verification) throws
}

/// A finger that a key's sensor knows.
public struct Fingerprint: Equatable, Sendable {
  /// Its name on the key, safe to print. One that has none goes by its id, in hexadecimal.
  public let name: String
  package let id: Data

  package init(id: Data, name: String) {
    self.id = id
    self.name = name.isEmpty ? Self.hex(id) : name.shortened(to: 200).escaped
  }

  package var hexID: String { Self.hex(id) }

  private static func hex(_ id: Data) -> String { id.map(\.hexText).joined() }
}
