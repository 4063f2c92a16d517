import KeyGateCrypto
import KeyGateKeys
import KeyGateOS
import KeyGateProof

// Giving the vault copies of this key's age identities, and using those of other keys.
extension KeyTouches {
  private var hasVerified: Bool { touches.contains(where: \.isVerified) }

  private var canUseVault: Bool { key.vault != nil && (try? VaultFile(engine).exists) == true }

  /// Takes the touches that it needs, so that the vault has this key's identities and this key can
  /// read the others. The result can seal copies for a reader that is added next.
  @discardableResult
  package func backUpAgeIdentities() throws -> OpenVault {
    var opened = try openVault()
    let index = AgeCopyIndex(opened.contents)
    for own in index.missing(of: key) { try ageIdentity(for: own.access, step: .backUpAgeIdentity) }
    if info.canVerify, !hasVerified, try needsHolders(opened.contents) { try verify(.verify) }
    opened = try savingAgeIdentities(in: opened)
    opened.otherIdentities = knownIdentities
    vault = opened
    return opened
  }

  /// The same as a step beside other work. A key that is not touched costs nothing but the backup.
  package func tryToBackUpAgeIdentities() {
    guard canUseVault else { return }
    let caller = session.caller
    defer { session.caller = caller }
    session.caller.isUnattended = true
    session.caller.patience = .none
    _ = try? backUpAgeIdentities()
  }

  /// The secrets of other keys' identities that take no further touch.
  package func copiedAgeIdentitiesAtHand() -> [SecretBytes] {
    guard canUseVault, hasVaultIdentity, let contents = try? openVault().contents else { return [] }
    let copies = AgeCopyIndex(contents).copies(openTo: key).filter { hasMet($0.policy) }
    return copies.compactMap { try? secret(of: $0, in: contents) }
  }

  /// All of them, for as many touches as their policies ask.
  package func copiedAgeIdentities() throws -> [SecretBytes] {
    guard let (copies, contents) = try copiesOfOthers() else { return [] }
    let able = copies.filter { (try? info.checkCanMeet($0.policy)) != nil }
    try verify(able.map(\.policy).max() ?? .touch)
    return try able.compactMap { try secret(of: $0, in: contents) }
  }

  /// The file's key, if another key's identity opens it. That identity's policy must be met.
  package func unwrapWithCopies(_ candidates: [WrappedFileKey]) throws -> SecretBytes? {
    guard let (copies, contents) = try copiesOfOthers() else { return nil }
    for copy in copies {
      var found = try secret(of: copy, in: contents)
      if found == nil {
        try verify(.verify)
        found = try secret(of: copy, in: contents)
      }
      guard let found, let fileKey = try X25519Identity(found).unwrap(candidates) else { continue }
      try verify(copy.policy)
      return fileKey
    }
    return nil
  }

  /// Saves what the touches so far allow, and returns the vault as it is then.
  func savingAgeIdentities(in opened: OpenVault) throws -> OpenVault {
    let index = AgeCopyIndex(opened.contents)
    let new = try index.missing(of: key).compactMap { own -> (AgeCopy, VaultIdentity)? in
      guard let secret = ageSecret(for: own.access),
        try X25519Identity(secret).recipient == own.recipient
      else { return nil }
      let copy = AgeCopy(keyID: key.id, recipient: own.recipient, policy: own.access.policy)
      return (copy, VaultIdentity(secret: secret))
    }
    let holder = try newHolder(in: opened.contents)
    let canSettle = index.items.contains {
      !opened.contents.isSettled($0.copy)
        && (!otherIdentities.isEmpty || (hasVerified && $0.readers.contains(key.id)))
    }
    guard !new.isEmpty || holder != nil || canSettle else { return opened }
    var opened = opened
    opened.otherIdentities = knownIdentities
    let change = try VaultFile(engine).update(opened) { contents in
      for (copy, identity) in new { contents.add(copy, identity: identity, at: engine.stampTime) }
      guard let holder, let usual = contents.access.readers.last(where: { $0.keyID == key.id })
      else { return }
      contents.access.admit(holder, verified: true, at: engine.stampTime)
      // A key is asked for its latest identity, and that must stay the one that takes a touch alone.
      contents.access.admit(usual, verified: false, at: engine.stampTime)
    }
    return OpenVault(identity: opened.identity, contents: change.contents, stamp: change.newStamp)
  }

  /// Nil where finding out that there are none would take a touch.
  private func copiesOfOthers() throws -> (copies: [AgeCopy], contents: VaultContents)? {
    guard canUseVault, hasVaultIdentity || !AgeCopyIndex(of: engine).copies(openTo: key).isEmpty
    else { return nil }
    let contents = try openVault().contents
    return (AgeCopyIndex(contents).copies(openTo: key), contents)
  }

  private func secret(of copy: AgeCopy, in contents: VaultContents) throws -> SecretBytes? {
    try contents.identity(of: copy, knowing: knownIdentities, Age(engine.waitLimit))?.secret
  }

  private func hasMet(_ policy: Policy) -> Bool { touches.contains { $0.strength >= policy } }

  private func verify(_ policy: Policy) throws {
    guard !hasMet(policy) else { return }
    try ageIdentity(for: .init(policy: policy, verified: true), step: .verifyForAgeFiles)
  }

  /// Whether the vault has sealed copies, or will once each key has been used.
  private func needsHolders(_ contents: VaultContents) throws -> Bool {
    guard !contents.isAlwaysVerified else { return false }
    let recipients = try engine.keys.load().keys.flatMap { $0.ageRecipients ?? [] }
    return recipients.contains(where: \.access.verified)
      || contents.ageCopies.contains { $0.policy > .touch }
  }

  /// This key's identity after verifying, if copies must be sealed to it and it is no reader yet.
  private func newHolder(in contents: VaultContents) throws -> AccessList.Reader? {
    guard key.vault?.verified == false, contents.policy == .touch,
      let touch = touches.first(where: \.isVerified),
      try needsHolders(contents)
    else { return nil }
    let recipient = try Age(engine.waitLimit).recipient(of: touch.vaultIdentity)
    let reader = AccessList.Reader(keyID: key.id, recipient: recipient)
    // Some firmware gives one identity with and without verifying, and that must be no holder.
    return contents.access.readers.contains(reader) ? nil : reader
  }
}

extension KeySession {
  /// Opens the vault for a change of its readers, ready to pass on the copies of age identities.
  package func openVaultToShare(after approval: Proof) throws -> OpenVault {
    let touches = KeyTouches(after: approval, in: self)
    let vault = try touches.openVault()
    touches.tryToBackUpAgeIdentities()
    try caller.cancellation.check()
    return touches.vault ?? vault
  }

  /// For a key that has just joined `vault`. Best effort: `keygate doctor` finds what is missing.
  package func exchangeAgeIdentities(after proof: Proof, joining vault: OpenVault?) {
    guard let key = try? engine.keys.load().keys.first(where: { $0.id == proof.key.id }),
      key.ageRecipients != nil || vault?.contents.ageCopies.isEmpty == false
    else { return }
    let touches = KeyTouches(after: proof, as: key, in: self)
    touches.otherIdentities = vault?.identities ?? []
    touches.tryToBackUpAgeIdentities()
  }
}
