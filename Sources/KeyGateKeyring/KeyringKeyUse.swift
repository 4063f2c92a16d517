import KeyGateKeys
import KeyGateProof

/// Asks for the hmac-secret output that a login password is sealed to.
package struct KeyringKeyUse: SecretRequest {
  /// No other part of KeyGate asks for it, so neither a vault nor a rule can come by this output.
  static let salt = Array("keygate login password, format 1".utf8)

  /// Any other key signs, and gives no output.
  private let keyIDs: [String]

  package init(keyIDs: [String]) { self.keyIDs = keyIDs }

  package var salts: [[UInt8]] { [Self.salt] }

  package func requirement(of key: KeyRecord, on: any Authenticator, atLeast policy: Policy)
    -> Requirement
  {
    Requirement(policy: max(policy, .verify), secret: keyIDs.contains(key.id) ? .asGiven : .none)
  }
}
