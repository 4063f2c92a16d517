import KeyGateKeys
import KeyGateOS
import KeyGateProof

/// Why a key's age identity is wanted, and what that asks of the key.
package enum AgeKeyUse: SecretRequest {
  /// To decrypt for one of the key's recipients, by its position.
  case open(Int)
  /// To learn a recipient. Nil is the key's usual policy.
  case derive(Policy?)

  /// It is not the vault's salt, so this identity gives no way into the vault.
  static let salt = Array("keygate age identity, format 1..".utf8)

  package var salts: [[UInt8]] { [Self.salt] }

  package func requirement(of key: KeyRecord, on device: any Authenticator, atLeast policy: Policy)
    throws -> Requirement
  {
    guard key.has(.secrets) else { throw KeyGateError.secretsUnsupported(key.name) }
    switch self {
    case .derive(let wanted):
      return Requirement(
        policy: wanted ?? key.ageAccess(0, on: device.info).policy, wantsSecret: true)
    case .open(let position):
      guard
        let requirement = key.ageAccess(position, on: device.info).requirement(
          on: device, atLeast: policy)
      else {
        throw KeyGateError.ageIdentityOutOfReach(device.node.path)
      }
      return requirement
    }
  }
}

extension KeyRecord {
  /// Until a recipient has been worked out, the key is asked as the vault asks it, so that one touch
  /// serves both. With no vault, it verifies if it can.
  fileprivate func ageAccess(_ position: Int, on info: KeyInfo) -> VaultAccess {
    ageRecipients?.dropFirst(position).first?.access ?? vault
      ?? VaultAccess(policy: info.canVerify ? .verify : .touch, verified: info.canVerify)
  }
}

extension KeySession {
  /// The X25519 secret of the key that gave `approval`, whose last salt was the age identity's. It
  /// takes another touch if the key was not asked in the way that this identity needs.
  package func ageIdentity(_ position: Int, after approval: Proof) throws -> SecretBytes {
    let access = approval.key.ageAccess(position, on: info(of: approval))
    func secret(in proof: Proof) -> SecretBytes? {
      guard let output = proof.answer.secret, proof.facts.userVerified == access.verified,
        proof.answer.strength >= access.policy
      else {
        return nil
      }
      return output[output.count - 32..<output.count]
    }
    if let secret = secret(in: approval) { return secret }
    ask(.openAgeIdentity, policy: .touch)
    guard
      let secret = secret(in: try approve(among: [approval.key], secret: AgeKeyUse.open(position)))
    else {
      throw KeyGateError.ageIdentityOutOfReach(approval.answer.node.path)
    }
    return secret
  }
}

extension KeyGateError {
  fileprivate static func ageIdentityOutOfReach(_ device: String) -> Self {
    Self(
      .vaultOutOfReach,
      "This key's age identity is by touch alone, but alwaysUv now makes it verify you, which changes its secret.",
      hint: "Turn alwaysUv off with `fido2-token -D -u \(device)`.")
  }
}
