import KeyGateProof

/// A request that an enrolled key approved.
public struct Approval: Equatable, Sendable {
  /// The name of the key that signed.
  public let keyName: String
  /// Whether the key verified the person, by PIN or fingerprint, beyond sensing a touch.
  public let isVerified: Bool

  package let keyID: String
  package let plugID: String
  /// The strongest policy that this approval meets.
  package let strength: Policy
}

extension Proof {
  package var approval: Approval { approval(by: key) }

  /// `key` is any credential on the key that signed.
  package func approval(by key: KeyRecord) -> Approval {
    Approval(
      keyName: key.name.escaped, isVerified: facts.userVerified, keyID: key.id,
      plugID: answer.node.plugID, strength: answer.strength)
  }
}
