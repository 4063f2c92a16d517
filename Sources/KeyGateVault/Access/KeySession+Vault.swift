import KeyGateKeys
import KeyGateProof

// From an approval to the open vault.
extension KeySession {
  /// Asks a key that can open the vault, and opens it.
  package func openVault() throws -> OpenVault { try openVault(after: approveOpeningVault()) }

  package func approveOpeningVault(withAgeIdentity: Bool = false) throws -> Proof {
    try VaultFile(engine).checkIsUsable()
    guard try engine.keys.enrolled().contains(where: { $0.vault != nil }) else {
      throw KeyGateError.vaultNeedsRecovery
    }
    return try approve(secret: withAgeIdentity ? VaultKeyUse.openWithAgeIdentity : .open)
  }

  package func openVault(after approval: Proof) throws -> OpenVault {
    let identity = try vaultIdentity(after: approval) {
      try approve(among: [approval.key], secret: VaultKeyUse.open)
    }
    return try VaultFile(engine).read(with: identity)
  }

  /// `signAgain` is for a key that joined by touch alone, and has just verified the person.
  package func vaultIdentity(after approval: Proof, signAgain: () throws -> Proof) throws
    -> VaultIdentity
  {
    guard let access = approval.key.vault else { throw KeyGateError.notAReader(approval.key) }
    var proof = approval
    if proof.answer.secret == nil {
      ask(.openVaultByTouch, policy: .touch)
      proof = try signAgain()
    }
    guard let secret = proof.answer.secret, proof.facts.userVerified == access.verified else {
      throw KeyGateError.alwaysVerifies(proof.answer.node.path)
    }
    // The vault's salt is always the first.
    return VaultIdentity(secret: secret[0..<32])
  }
}
