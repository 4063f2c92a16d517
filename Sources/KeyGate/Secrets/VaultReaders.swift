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
    let age = try Age(cancellation)
    try checkThereIsNone()
    _ = try enrolledKeys()
    let session = try Session(self, request, interaction, cancellation)
    defer { withExtendedLifetime(session) {} }
    let proof = try session.approve(secret: .derive(policy))
    let policy = policy ?? min(proof.strength, .verify)
    let (identity, recovery) = (VaultIdentity(secret: proof.secret!), try age.newIdentity())
    var contents = VaultContents(policy: policy, recoveryRecipient: try age.recipient(of: recovery))
    contents.readers = [.init(keyID: proof.key.id, recipient: try age.recipient(of: identity))]

    try locations.vault.folder.locked {
      try checkThereIsNone()
      var keyring = try loadKeyring()
      for key in keyring.keys { keyring.setVaultAccess(nil, of: key.id) }
      keyring.setVaultAccess(
        .init(policy: policy, verified: proof.facts.userVerified), of: proof.key.id)
      try writeVault(contents, provingWith: identity, cancellation) {
        _ = try age.decrypt(locations.vault.draft, with: recovery)
        try deliver(recovery.text)
        try locations.keys.save(keyring)
      }
    }
    return policy
  }

  /// Adds an attached, enrolled key, after a key that can open the vault has. Returns its name.
  package func addKeyToVault(
    _ request: Request, with interaction: any Interaction, cancellation: Cancellation
  ) throws -> String {
    try checkVaultIsUsable(cancellation)
    let session = try Session(self, request, interaction, cancellation)
    let keys = try enrolledKeys()
    let nobody = KeyGateError(
      .conflict, "Every enrolled key opens the vault already.",
      hint: "Enrol a spare with `keygate enroll`.")
    guard keys.count > 1 || keys[0].vault == nil else { throw nobody }

    // Only a reader is asked here, since the key to be added may be attached as well.
    let readers = keys.filter { $0.vault != nil }
    guard !readers.isEmpty else { throw KeyGateError.vaultNeedsRecovery }
    let vault = try session.openVault(after: session.approve(among: readers, secret: .open))
    let outsiders = keys.filter { key in
      key.vault == nil || !vault.contents.readers.contains { $0.keyID == key.id }
    }
    guard !outsiders.isEmpty else { throw nobody }
    session.ask(
      "Add a key to the vault: " + outsiders.map(\.name.quoted).joined(separator: " or "),
      policy: .touch)
    let proof = try session.approve(among: outsiders, secret: .derive(vault.contents.policy))
    try admit(proof, to: vault, cancellation)
    return proof.key.name.escaped
  }

  /// Replaces the recovery key. The old one works until `deliver` has taken the new one.
  package func renewRecoveryKey(
    _ request: Request, with interaction: any Interaction, cancellation: Cancellation,
    deliver: (SecretBytes) throws -> Void
  ) throws {
    try checkVaultIsUsable(cancellation)
    let session = try Session(self, request, interaction, cancellation)
    defer { withExtendedLifetime(session) {} }
    let (vault, age) = try (session.openVault(), Age(cancellation))
    let recovery = try age.newIdentity()
    try updateVault(vault, provingWith: recovery, cancellation) { contents in
      contents.recoveryRecipient = try age.recipient(of: recovery)
      try deliver(recovery.text)
    }
  }

  /// Opens the vault with the recovery key and adds the attached, enrolled key. Readers that
  /// are no longer enrolled are dropped, since they are the keys that were lost.
  package func recoverVault(
    with recoveryFile: SecretBytes, _ request: Request, with interaction: any Interaction,
    cancellation: Cancellation
  ) throws -> (keyName: String, droppedReaders: Int) {
    try checkVaultIsUsable(cancellation)
    let vault = try readVault(with: VaultIdentity(recoveryFile: recoveryFile), cancellation)
    let enrolled = Set(try enrolledKeys().map(\.id))
    let session = try Session(self, request, interaction, cancellation)
    defer { withExtendedLifetime(session) {} }
    let proof = try session.approve(secret: .derive(vault.contents.policy))
    let lost = Set(vault.contents.readers.map(\.keyID)).subtracting(enrolled)
    try admit(proof, to: vault, dropping: lost, cancellation)
    return (proof.key.name.escaped, lost.count)
  }

  /// The vault comes first: a crash then leaves a reader that is not marked yet, and loses nothing.
  @discardableResult
  func admit(
    _ proof: Proof, to vault: OpenVault, dropping lost: Set<String> = [],
    _ cancellation: Cancellation
  ) throws -> KeyRecord.VaultAccess {
    let identity = VaultIdentity(secret: proof.secret!)
    let reader = VaultContents.Reader(
      keyID: proof.key.id, recipient: try Age(cancellation).recipient(of: identity))
    try updateVault(vault, provingWith: identity, cancellation) { contents in
      contents.readers.removeAll { $0 == reader || lost.contains($0.keyID) }
      contents.readers.append(reader)
    }
    let access = KeyRecord.VaultAccess(
      policy: vault.contents.policy, verified: proof.facts.userVerified)
    try updateKeyring { $0.setVaultAccess(access, of: proof.key.id) }
    return access
  }

  func expel(_ key: KeyRecord, from vault: OpenVault, _ cancellation: Cancellation) throws {
    let staying = Set(try loadKeyring().keys.filter { $0.vault != nil }.map(\.id)).subtracting([
      key.id
    ])
    // The approving key may be the one that leaves, so a throw-away identity proves the file.
    try updateVault(vault, provingWith: Age(cancellation).newIdentity(), cancellation) { contents in
      contents.readers.removeAll { $0.keyID == key.id }
      guard contents.readers.contains(where: { staying.contains($0.keyID) }) else {
        throw KeyGateError.lastReader(key.name)
      }
    }
  }
}
