import KeyGateKeys
import KeyGateOS
import KeyGateProof

/// A key that is about to become one of the vault's readers.
package struct NewReader {
  let keyID: String
  let identity: VaultIdentity
  package let access: KeyRecord.VaultAccess
}

extension KeySession {
  /// `proof` holds the secret that the key derived for a vault of this policy.
  package func reader(from proof: Proof, policy: Policy) throws -> NewReader {
    guard let secret = proof.answer.secret?[0..<32] else {
      throw KeyGateError.secretsUnsupported(proof.key.name)
    }
    var access = KeyRecord.VaultAccess(policy: policy, verified: proof.facts.userVerified)
    // Before CTAP 2.1, a key was free to give one secret with and without verification.
    if policy > .touch, !info(of: proof).isModern {
      access.ignoresVerification = try secretForTouchAlone(after: proof)?.matches(secret) ?? false
    }
    return NewReader(keyID: proof.key.id, identity: VaultIdentity(secret: secret), access: access)
  }

  /// What a thief with this key would get. Nil if the key gives nothing without verification.
  private func secretForTouchAlone(after proof: Proof) throws -> SecretBytes? {
    guard !proof.key.isHidden, !info(of: proof).alwaysVerifies else { return nil }
    ask(.testVaultSecret, policy: .touch)
    let request = AssertionRequest(
      randomBytes(32), credentials: [proof.key.credential], needsTouch: true,
      salts: [VaultIdentity.salt])
    return try race(on: proof.answer.node) { key in
      key.reportMatch()
      do {
        return try key.sign(request).secret
      } catch let status as FidoStatus where status.wantsPIN || status.isAbsent {
        return nil
      }
    }
  }
}
