import KeyGateEngine
import KeyGateModel
import KeyGateOS

/// The result of removing a key.
public struct Removal: Sendable {
  /// The key's name as it was stored.
  public let keyName: String
  /// The vault was encrypted again without the key. Older copies of it still open with the key.
  public let rewroteVault: Bool
}

extension Gate {
  package func listKeys() throws -> [EnrolledKey] {
    let ledger = try loadLedger()
    return try loadKeyring().keys.map { EnrolledKey($0, ledger: ledger) }
  }

  package func rename(_ name: String, to newName: String) throws {
    var oldName = name
    try updateKeyring { keyring in
      let index = try keyring.index(of: name)
      try keyring.checkName(newName, renaming: index)
      oldName = keyring.keys[index].name
      keyring.keys[index].formerNames.append(oldName)
      keyring.keys[index].name = newName
    }
    try log(.renamed, key: newName, detail: "was \(oldName.quoted)")
  }

  /// Removes a key once an enrolled key, which may be that one, approves.
  package func remove(
    _ name: String, _ request: Request, with interaction: any Interaction,
    cancellation: Cancellation
  ) throws -> Removal {
    _ = try loadKeyring().index(of: name)
    let session = try Session(self, request, interaction, cancellation)
    let keyring = try loadKeyring()
    let key = keyring.keys[try keyring.index(of: name)]
    let hasVault = try hasVault()
    if key.vault != nil, !keyring.keys.contains(where: { $0.id != key.id && $0.vault != nil }) {
      throw hasVault ? KeyGateError.lastReader(key.name) : .vaultMissing(locations.vault.path)
    }
    let isReader = key.vault != nil && hasVault
    if isReader {
      try expel(key, from: session.openVault())
    } else {
      try session.approve()
    }
    try updateKeyring { $0.retire { $0.id == key.id } }
    try forgetRemovedKeys()
    try log(.removed, key: key.name)
    return Removal(keyName: key.name.escaped, rewroteVault: isReader)
  }

  /// Forgets every key, with no approval. The vault and a lockout stay. Returns the paths that
  /// unreadable files were set aside at.
  @discardableResult
  package func reset() throws -> [String] {
    let lock = try PromptLock(locations.promptLock, purpose: "keygate reset")
    defer { withExtendedLifetime(lock) {} }
    let setAside = try [
      setAsideIfUnreadable(locations.keys) { _ = try loadKeyring() },
      setAsideIfUnreadable(locations.ledger) { _ = try loadLedger() },
    ]
    try updateKeyring { $0.retire { _ in true } }
    try forgetRemovedKeys()
    try log(.reset)
    return setAside.compactMap { $0 }
  }

  private func forgetRemovedKeys() throws {
    let keys = try loadKeyring().keys
    try updateLedger {
      $0.keepUses(of: keys)
      $0.attempts.endGraceWindows()
    }
  }

  private func setAsideIfUnreadable(_ file: PrivateFile, load: () throws -> Void) throws -> String?
  {
    do { try load() } catch  where KeyGateError(error).code != .storeTooNew {
      let name = "\(file.name).unreadable-\(Int64(now().wall))-\(UInt16.random(in: 0...9999))"
      try file.folder.locked(within: waitLimit) { try file.move(to: name) }
      return "\(file.folder.path)/\(name)"
    }
    return nil
  }
}
