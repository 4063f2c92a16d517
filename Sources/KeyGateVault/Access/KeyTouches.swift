import KeyGateKeys
import KeyGateOS
import KeyGateProof

/// The identities that one key has given during a session. It gives one pair when it has verified the
/// person and another when it has not, so a call here may take a further touch.
package final class KeyTouches {
  /// What one touch gave.
  struct Touch {
    let isVerified: Bool
    let strength: Policy
    let vaultIdentity: VaultIdentity
    /// Nil if only the vault's was asked for.
    let ageSecret: SecretBytes?
  }

  package let key: KeyRecord
  let session: KeySession
  let info: KeyInfo
  private(set) var touches: [Touch] = []
  /// What other keys, or the recovery key, have given in the same session.
  package var otherIdentities: [VaultIdentity] = []
  var vault: OpenVault?
  private let first: Proof

  /// `key` is the proof's key as it is stored now, if that has changed since.
  package init(after proof: Proof, as key: KeyRecord? = nil, in session: KeySession) {
    self.key = key ?? proof.key
    self.session = session
    first = proof
    info = session.info(of: proof)
    add(proof)
  }

  var engine: Engine { session.engine }

  var knownIdentities: [VaultIdentity] { touches.map(\.vaultIdentity) + otherIdentities }

  /// Whether `openVault` takes no further touch.
  var hasVaultIdentity: Bool { touches.contains { $0.isVerified == key.vault?.verified } }

  /// It also gives the vault a copy of any age identity that came with these touches.
  package func openVault() throws -> OpenVault {
    if let vault { return vault }
    guard let access = key.vault else { throw KeyGateError.notAReader(key) }
    if !hasVaultIdentity {
      try ask(access.verified ? .openVault : .openVaultByTouch, VaultKeyUse.openWithAgeIdentity)
    }
    guard let touch = touches.first(where: { $0.isVerified == access.verified }) else {
      throw KeyGateError.alwaysVerifies
    }
    let opened = try VaultFile(engine).read(with: touch.vaultIdentity)
    AgeCopyIndex.note(opened.contents, on: engine)
    // The request itself must not fail for the sake of a backup.
    let current = (try? savingAgeIdentities(in: opened)) ?? opened
    vault = current
    return current
  }

  /// The X25519 secret of one of the key's recipients, by its position.
  package func ageIdentity(_ position: Int) throws -> SecretBytes {
    try ageIdentity(for: key.ageAccess(position, on: info), step: .openAgeIdentity)
  }

  @discardableResult
  func ageIdentity(for access: KeyRecord.VaultAccess, step: Request.Step) throws -> SecretBytes {
    if let secret = ageSecret(for: access) { return secret }
    try ask(step, AgeKeyUse.access(access))
    guard let secret = ageSecret(for: access) else {
      throw KeyGateError.ageIdentityOutOfReach
    }
    return secret
  }

  func ageSecret(for access: KeyRecord.VaultAccess) -> SecretBytes? {
    let fitting = touches.filter {
      $0.isVerified == access.verified && $0.strength >= access.policy
    }
    if let secret = fitting.compactMap(\.ageSecret).first { return secret }
    return access.verified ? nil : unsealedAgeSecret()
  }

  /// The secret for a touch alone, of a key that has verified the person instead.
  private func unsealedAgeSecret() -> SecretBytes? {
    guard let sealed = key.sealedAgeIdentity,
      let secret = touches.filter(\.isVerified).compactMap(\.ageSecret).first
    else { return nil }
    return try? Age(engine.waitLimit).decrypt(
      SecretBytes(sealed), with: VaultIdentity(secret: secret))
  }

  private func ask(_ step: Request.Step, _ secret: any SecretRequest) throws {
    session.ask(step, policy: .touch)
    add(try session.approve(among: [key], secret: secret))
  }

  /// The vault's salt is always the first.
  private func add(_ proof: Proof) {
    guard let output = proof.answer.secret else { return }
    touches.append(
      Touch(
        isVerified: proof.facts.userVerified, strength: proof.answer.strength,
        vaultIdentity: VaultIdentity(secret: output[0..<32]),
        ageSecret: output.count == 64 ? output[32..<64] : nil))
  }
}
