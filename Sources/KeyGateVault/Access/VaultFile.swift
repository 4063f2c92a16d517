import Glibc
import KeyGateEngine
import KeyGateModel
import KeyGateOS

/// The vault as one identity opened it.
package struct OpenVault {
  let identity: VaultIdentity
  package let contents: VaultContents
  /// The ciphertext's inode and time, to notice that another writer has replaced it.
  fileprivate let stamp: [Int]
}

extension Gate {
  package func hasVault() throws -> Bool { try vaultStamp() != nil }

  /// Everything that can be known to fail before a touch is spent.
  package func checkVaultIsUsable() throws {
    _ = try Age(waitLimit)
    guard try hasVault() else {
      if try loadKeyring().hasReaders { throw KeyGateError.vaultMissing(locations.vault.path) }
      throw KeyGateError(
        .noVault, "There is no vault yet.", hint: "Make one with `keygate secret init`.")
    }
  }

  /// The number of recipients in the age header, which is not encrypted. Nil if it is too long to tell.
  package func vaultRecipientCount() throws -> Int? {
    guard let file = try locations.vault.open() else { return nil }
    var start = [UInt8](repeating: 0, count: 65536)
    let count = try systemCall { read(file.raw, &start, start.count) }
    let lines = start[..<count].split(separator: 0x0a)
    return lines.firstIndex { $0.starts(with: "--- ".utf8) }.map { end in
      lines[..<end].count { $0.starts(with: "-> X25519 ".utf8) }
    }
  }

  func readVault(with identity: VaultIdentity) throws -> OpenVault {
    let stamp = try vaultStamp() ?? []
    let plaintext = try Age(waitLimit).decrypt(locations.vault, with: identity)
    return OpenVault(
      identity: identity,
      contents: try VaultContents(parsing: plaintext, path: locations.vault.path), stamp: stamp)
  }

  /// Changes the vault under the lock, starting from its newest contents.
  func updateVault(
    _ vault: OpenVault, provingWith witness: VaultIdentity? = nil,
    change: (inout VaultContents) throws -> Void
  ) throws {
    try locations.vault.folder.locked(within: waitLimit) {
      let isCurrent = try vaultStamp() == vault.stamp
      var contents = try (isCurrent ? vault : readVault(with: vault.identity))
        .contents
      // A crash can leave a reader that `keys.json` does not mark, and that `remove` then misses.
      let removed = Set(try loadKeyring().retired.map(\.id))
      contents.readers.removeAll { removed.contains($0.keyID) }
      try change(&contents)
      try writeVault(contents, provingWith: witness ?? vault.identity)
    }
  }

  /// Replaces the vault only after `witness` has opened the new file and found the same bytes.
  /// The caller holds the lock.
  func writeVault(
    _ contents: VaultContents, provingWith witness: VaultIdentity,
    beforeReplacing: () throws -> Void = {}
  ) throws {
    let age = try Age(waitLimit)
    let plaintext = try contents.serialized()
    var recipients = [contents.recoveryRecipient] + contents.readers.map(\.recipient)
    let own = try age.recipient(of: witness)
    if !recipients.contains(own) { recipients.append(own) }
    try age.encrypt(plaintext, to: recipients).withUnsafeBytes { ciphertext in
      try locations.vault.replace(with: ciphertext) { draft in
        guard try age.decrypt(draft, with: witness).matches(plaintext) else {
          throw KeyGateError(
            .systemFailure, "The new vault did not read back, so the old one was kept.",
            hint: "Check the disk and the `age` program, then try again.")
        }
        try beforeReplacing()
      }
    }
  }

  private func vaultStamp() throws -> [Int]? {
    guard let status = try locations.vault.open()?.status() else { return nil }
    guard status.st_size <= VaultContents.fileLimit else {
      throw KeyGateError.unreadable(locations.vault.path, "it is over the limit of 64 MiB")
    }
    return status.stamp
  }
}

extension Session {
  /// Asks a key that can open the vault, and opens it.
  package func openVault() throws -> OpenVault { try openVault(after: approveOpeningVault()) }

  func approveOpeningVault() throws -> Proof {
    try gate.checkVaultIsUsable()
    guard try gate.enrolledKeys().contains(where: { $0.vault != nil }) else {
      throw KeyGateError.vaultNeedsRecovery
    }
    return try approve(secret: VaultKeyUse.open)
  }

  package func openVault(after approval: Proof) throws -> OpenVault {
    guard let access = approval.key.vault else { throw KeyGateError.notAReader(approval.key) }
    var proof = approval
    if proof.secret == nil {
      ask("Open the vault, with a touch alone", policy: .touch)
      proof = try approve(among: [approval.key], secret: VaultKeyUse.open)
    }
    guard let secret = proof.secret, proof.facts.userVerified == access.verified else {
      throw KeyGateError.alwaysVerifies(proof.node.path)
    }
    return try gate.readVault(with: VaultIdentity(secret: secret))
  }
}
