import KeyGateKeys
import KeyGateOS
import KeyGateProof
import KeyGateStore

/// Who can open the vault. Its own list of readers decides; `keys.json` only says how to ask a key.
package struct VaultReaders {
  private let engine: Engine
  private let file: VaultFile

  package init(_ engine: Engine) {
    self.engine = engine
    file = VaultFile(engine)
  }

  /// Makes the vault. `deliver` gets the recovery key before the vault exists, so a vault
  /// never exists whose recovery key nobody was given.
  package func createVault(
    policy: Policy?, for caller: Caller, deliver: (SecretBytes) throws -> Void
  ) throws {
    try checkCanCreate()
    _ = try engine.keys.enrolled()
    let session = try KeySession(.createVault, for: caller, on: engine)
    let proof = try session.approve(secret: VaultKeyUse.join(policy))
    try createVault(from: proof, in: session, policy: policy, deliver: deliver)
    session.exchangeAgeIdentities(after: proof, joining: nil)
  }

  /// Everything that can be known to fail before a touch is spent.
  package func checkCanCreate() throws {
    _ = try Age(engine.waitLimit)
    guard try !file.exists else {
      throw KeyGateError(
        .conflict, "There is a vault already, at \(engine.locations.vault.path).",
        hint:
          "Use it, or move that file away to start another. If a redirection has just emptied "
          + "your recovery file, run `keygate secret new-recovery`.")
    }
  }

  /// Makes the vault for the key of `proof`, which holds its secret for `VaultKeyUse.join`.
  @discardableResult
  package func createVault(
    from proof: Proof, in session: KeySession, policy: Policy?,
    deliver: (SecretBytes) throws -> Void
  ) throws -> NewReader {
    defer { withExtendedLifetime(session) {} }
    let age = try Age(engine.waitLimit)
    let policy = policy ?? min(proof.answer.strength, .verify)
    let reader = try session.reader(from: proof, policy: policy)
    let recovery = try age.newIdentity()
    var contents = VaultContents(policy: policy, recoveryRecipient: try age.recipient(of: recovery))
    try admit(reader, to: &contents)

    try file.locked {
      try checkCanCreate()
      var keyring = try engine.keys.load()
      for key in keyring.keys { keyring.setVaultAccess(nil, of: key.id) }
      keyring.setVaultAccess(reader.access, of: reader.keyID)
      try file.write(contents, provingWith: reader.identity) {
        _ = try age.digest(of: engine.locations.vault.draft, with: recovery)
        // Both files are on disk by now, so a full one cannot make the delivered key worthless.
        try engine.keys.saveWhileLocked(keyring) { try deliver(recovery.text) }
      }
    }
    AgeCopyIndex.note(contents, on: engine)
    return reader
  }

  /// The vault, as the key that has just joined it opens it.
  package func open(as reader: NewReader) throws -> OpenVault {
    try file.read(with: reader.identity)
  }

  /// Adds an attached, enrolled key, after a key that can open the vault has. Returns its name.
  package func addKey(for caller: Caller) throws -> String {
    try file.checkIsUsable()
    let session = try KeySession(.addKeyToVault, for: caller, on: engine)
    let keys = try engine.keys.enrolled()
    let nobody = KeyGateError(
      .conflict, "Every enrolled key opens the vault already.",
      hint: "Enrol a spare with `keygate enroll`.")
    guard keys.count > 1 || keys[0].vault == nil else { throw nobody }

    // Only a reader is asked here, since the key to be added may be attached as well.
    let readers = keys.filter { $0.vault != nil }
    guard !readers.isEmpty else { throw KeyGateError.vaultNeedsRecovery }
    let vault = try session.openVaultToShare(
      after: session.approve(among: readers, secret: VaultKeyUse.openWithAgeIdentity))
    let outsiders = keys.filter { key in
      key.vault == nil || !vault.contents.access.readers.contains { $0.keyID == key.id }
    }
    guard !outsiders.isEmpty else { throw nobody }
    session.ask(.joinVault(outsiders.map(\.name)), policy: .touch)
    let proof = try session.approve(
      among: outsiders, secret: VaultKeyUse.join(vault.contents.policy))
    try admit(session.reader(from: proof, policy: vault.contents.policy), to: vault)
    session.exchangeAgeIdentities(after: proof, joining: vault)
    return proof.key.name.escaped
  }

  /// The vault comes before the key's mark: a crash then leaves a reader that is not marked yet, and
  /// loses nothing. A note that comes before both keeps `remove` from missing that reader.
  package func admit(
    _ new: NewReader, to vault: OpenVault, dropping lost: Set<String> = [],
    removing removed: [String] = [], replacingTouchIdentity: Bool = false
  ) throws {
    var access = new.access
    try engine.keys.update { $0.joiningVault = ($0.joiningVault ?? []) + [new.keyID] }
    try file.update(vault, provingWith: new.identity) { contents in
      contents.access.drop(at: engine.stampTime) { lost.contains($0.keyID) }
      contents.access.removeKeys(removed)
      try admit(new, to: &contents)
      if replacingTouchIdentity {
        contents.access.dropTouchIdentities(at: engine.stampTime) { $0 == new.keyID }
      }
      access = contents.access.markingWeakness(of: access)
    }
    try engine.keys.update { $0.setVaultAccess(access, of: new.keyID) }
  }

  @discardableResult
  func admit(_ new: NewReader, to contents: inout VaultContents) throws -> AccessList.Reader {
    let recipient = try Age(engine.waitLimit).recipient(of: new.identity)
    let reader = AccessList.Reader(keyID: new.keyID, recipient: recipient)
    contents.access.admit(reader, verified: new.access.verified, at: engine.stampTime)
    return reader
  }

  package func expel(_ keys: [(id: String, name: String)], from vault: OpenVault) throws {
    let ids = keys.map(\.id)
    let staying = try engine.keys.load().keys.filter { $0.vault != nil && !ids.contains($0.id) }
    // The approving key may be one that leaves, so a throw-away identity proves the file.
    try file.update(vault, provingWith: Age(engine.waitLimit).newIdentity()) { contents in
      contents.access.removeKeys(ids)
      guard contents.access.readers.contains(where: { staying.map(\.id).contains($0.keyID) }) else {
        throw KeyGateError.lastReader(keys.map(\.name).joined(separator: ", "))
      }
    }
  }
}
