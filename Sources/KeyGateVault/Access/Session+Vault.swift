import KeyGateEngine
import KeyGateModel

// From an approval to the open vault.
extension Session {
  /// Asks a key that can open the vault, and opens it.
  package func openVault() throws -> OpenVault { try openVault(after: approveOpeningVault()) }

  func approveOpeningVault() throws -> Proof {
    try VaultFile(engine).checkIsUsable()
    guard try engine.keys.enrolled().contains(where: { $0.vault != nil }) else {
      throw KeyGateError.vaultNeedsRecovery
    }
    return try approve(secret: VaultKeyUse.open)
  }

  package func openVault(after approval: Proof) throws -> OpenVault {
    guard let access = approval.key.vault else { throw KeyGateError.notAReader(approval.key) }
    var proof = approval
    if proof.secret == nil {
      ask(.openVaultByTouch, policy: .touch)
      proof = try approve(among: [approval.key], secret: VaultKeyUse.open)
    }
    guard let secret = proof.secret, proof.facts.userVerified == access.verified else {
      throw KeyGateError.alwaysVerifies(proof.node.path)
    }
    return try VaultFile(engine).read(with: VaultIdentity(secret: secret))
  }
}
