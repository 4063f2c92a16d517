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
    if policy > .touch {
      access.ignoresVerification = try givesForTouchAlone(
        secret, of: VaultIdentity.salt, after: proof)
    }
    return NewReader(keyID: proof.key.id, identity: VaultIdentity(secret: secret), access: access)
  }

  /// Whether the key gives `secret` with no verification too, as it was free to before CTAP 2.1.
  /// Nil for a later key, which needs no test.
  package func givesForTouchAlone(_ secret: SecretBytes, of salt: [UInt8], after proof: Proof)
    throws -> Bool?
  {
    guard !info(of: proof).isModern else { return nil }
    return try secretForTouchAlone(of: salt, after: proof)?.matches(secret) ?? false
  }

  /// What a thief with this key would get. Nil if the key gives nothing without verification.
  private func secretForTouchAlone(of salt: [UInt8], after proof: Proof) throws -> SecretBytes? {
    guard !proof.key.isHidden, !info(of: proof).alwaysVerifies else { return nil }
    ask(.testVaultSecret, policy: .touch)
    let request = AssertionRequest(
      randomBytes(32), credentials: [proof.key.credential], needsTouch: true,
      salts: [salt])
    return try race(on: proof.answer.node) { key in
      // Another card would give nothing, and so pass the test. The right one need not sign in silence.
      if key.node.isCard { _ = try key.authenticator.probe([proof.key.credential]) }
      key.reportMatch()
      do {
        return try key.sign(request).secret
      } catch let status as FidoStatus where status.wantsPIN || status.isAbsent {
        return nil
      }
    }
  }
}
