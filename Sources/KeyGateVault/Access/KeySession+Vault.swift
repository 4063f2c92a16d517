import KeyGateKeys
import KeyGateProof

// From an approval to the open vault.
extension KeySession {
  /// Asks a key that can open the vault, and opens it.
  package func openVault() throws -> OpenVault { try openVault(after: approveOpeningVault()) }

  package func approveOpeningVault(withAgeIdentity: Bool = false) throws -> Proof {
    try VaultFile(engine).checkIsUsable()
    let readers = try engine.keys.enrolled().filter { $0.vault != nil }
    guard !readers.isEmpty else { throw KeyGateError.vaultNeedsRecovery }
    let wantsBoth = withAgeIdentity || lacksAgeCopy(of: readers)
    return try approve(secret: wantsBoth ? VaultKeyUse.openWithAgeIdentity : .open)
  }

  package func openVault(after approval: Proof) throws -> OpenVault {
    try KeyTouches(after: approval, in: self).openVault()
  }

  /// Whether the touch that opens the vault could also give it a copy of an age identity.
  private func lacksAgeCopy(of readers: [KeyRecord]) -> Bool {
    guard readers.contains(where: { $0.ageRecipients != nil }) else { return false }
    let index = AgeCopyIndex(of: engine)
    return readers.contains { key in
      index.missing(of: key).contains { $0.access.verified == key.vault?.verified }
    }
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
      throw KeyGateError.alwaysVerifies
    }
    // The vault's salt is always the first.
    return VaultIdentity(secret: secret[0..<32])
  }
}
