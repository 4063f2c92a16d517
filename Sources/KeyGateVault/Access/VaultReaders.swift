import KeyGateEngine
import KeyGateModel
import KeyGateOS

// Who can open the vault. Its own list of readers decides; `keys.json` only says how to ask a key.
extension Gate {
  /// Makes the vault. `deliver` gets the recovery key before the vault exists, so a vault
  /// never exists whose recovery key nobody was given. Returns the policy.
  package func createVault(
    policy: Policy?, _ request: Request, with interaction: any Interaction,
    cancellation: Cancellation, deliver: (SecretBytes) throws -> Void
  ) throws -> Policy {
    func checkThereIsNone() throws {
      guard try !hasVault() else {
        throw KeyGateError(
          .conflict, "There is a vault already, at \(locations.vault.path).",
          hint:
            "Use it, or move that file away to start another. If a redirection has just emptied "
            + "your recovery file, run `keygate secret new-recovery`.")
      }
    }
    let age = try Age(waitLimit)
    try checkThereIsNone()
    _ = try enrolledKeys()
    let session = try Session(self, request, interaction, cancellation)
    defer { withExtendedLifetime(session) {} }
    let proof = try session.approve(secret: VaultKeyUse.join(policy))
    let policy = policy ?? min(proof.strength, .verify)
    let reader = try session.reader(from: proof, policy: policy)
    let recovery = try age.newIdentity()
    var contents = VaultContents(policy: policy, recoveryRecipient: try age.recipient(of: recovery))
    contents.readers = [
      .init(keyID: proof.key.id, recipient: try age.recipient(of: reader.identity))
    ]

    try locations.vault.folder.locked(within: waitLimit) {
      try checkThereIsNone()
      var keyring = try loadKeyring()
      for key in keyring.keys { keyring.setVaultAccess(nil, of: key.id) }
      keyring.setVaultAccess(reader.access, of: reader.keyID)
      try writeVault(contents, provingWith: reader.identity) {
        _ = try age.decrypt(locations.vault.draft, with: recovery)
        // Both files are on disk by now, so a full one cannot make the delivered key worthless.
        try locations.keys.save(keyring) { try deliver(recovery.text) }
      }
    }
    return policy
  }

  /// Adds an attached, enrolled key, after a key that can open the vault has. Returns its name.
  package func addKeyToVault(
    _ request: Request, with interaction: any Interaction, cancellation: Cancellation
  ) throws -> String {
    try checkVaultIsUsable()
    let session = try Session(self, request, interaction, cancellation)
    let keys = try enrolledKeys()
    let nobody = KeyGateError(
      .conflict, "Every enrolled key opens the vault already.",
      hint: "Enrol a spare with `keygate enroll`.")
    guard keys.count > 1 || keys[0].vault == nil else { throw nobody }

    // Only a reader is asked here, since the key to be added may be attached as well.
    let readers = keys.filter { $0.vault != nil }
    guard !readers.isEmpty else { throw KeyGateError.vaultNeedsRecovery }
    let vault = try session.openVault(
      after: session.approve(among: readers, secret: VaultKeyUse.open))
    let outsiders = keys.filter { key in
      key.vault == nil || !vault.contents.readers.contains { $0.keyID == key.id }
    }
    guard !outsiders.isEmpty else { throw nobody }
    session.ask(
      "Add a key to the vault: " + outsiders.map(\.name.quoted).joined(separator: " or "),
      policy: .touch)
    let proof = try session.approve(
      among: outsiders, secret: VaultKeyUse.join(vault.contents.policy))
    try admit(session.reader(from: proof, policy: vault.contents.policy), to: vault)
    return proof.key.name.escaped
  }

  /// The vault comes first: a crash then leaves a reader that is not marked yet, and loses nothing.
  package func admit(_ new: NewReader, to vault: OpenVault, dropping lost: Set<String> = []) throws
  {
    let reader = VaultContents.Reader(
      keyID: new.keyID, recipient: try Age(waitLimit).recipient(of: new.identity))
    try updateVault(vault, provingWith: new.identity) { contents in
      contents.readers.removeAll { $0 == reader || lost.contains($0.keyID) }
      contents.readers.append(reader)
    }
    try updateKeyring { $0.setVaultAccess(new.access, of: new.keyID) }
  }

  package func expel(_ key: KeyRecord, from vault: OpenVault) throws {
    let staying = Set(try loadKeyring().keys.filter { $0.vault != nil }.map(\.id)).subtracting([
      key.id
    ])
    // The approving key may be the one that leaves, so a throw-away identity proves the file.
    try updateVault(vault, provingWith: Age(waitLimit).newIdentity()) { contents in
      contents.readers.removeAll { $0.keyID == key.id }
      guard contents.readers.contains(where: { staying.contains($0.keyID) }) else {
        throw KeyGateError.lastReader(key.name)
      }
    }
  }
}
