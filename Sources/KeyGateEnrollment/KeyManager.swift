import KeyGateKeys
import KeyGateOS
import KeyGatePAMEditor
import KeyGateProof
import KeyGateStore
import KeyGateVault

/// The result of removing a key.
public struct Removal: Sendable {
  /// The key's name as it was stored.
  public let keyName: String
  /// The vault was encrypted again without the key. Older copies of it still open with the key.
  public let rewroteVault: Bool
}

/// Lists, renames, removes and forgets enrolled keys.
package struct KeyManager {
  private let engine: Engine

  package init(_ engine: Engine) {
    self.engine = engine
  }

  package func list() throws -> [EnrolledKey] {
    let ledger = try engine.attempts.load()
    return try engine.keys.load().keys.map { EnrolledKey($0, ledger: ledger) }
  }

  package func rename(_ name: String, to newName: String) throws {
    var oldName = name
    try engine.keys.update { keyring in
      let renamed = try keyring.key(named: name)
      try keyring.checkName(newName, renaming: renamed)
      oldName = renamed.name
      keyring.changeKeys { key in
        guard key.id == renamed.id else { return }
        key.formerNames.append(oldName)
        key.name = newName
      }
    }
    try engine.log.record(.renamed, key: newName, detail: "was \(oldName.quoted)")
  }

  /// Removes a key once an enrolled key, which may be that one, approves. A remote key needs only
  /// root, since a server may have no other key to ask.
  package func remove(_ name: String, for caller: Caller) throws -> Removal {
    let known = try engine.keys.load()
    let named = try known.key(named: name)
    if known.remoteKeys.contains(named) { return try retire(named, rewroteVault: false) }
    let action = Action.removeKey(named.name)
    let session = try KeySession(action, for: caller, on: engine)
    let keyring = try engine.keys.load()
    let key = try keyring.key(named: name)
    let hasVault = try VaultFile(engine).exists
    if key.vault != nil, !keyring.keys.contains(where: { $0.id != key.id && $0.vault != nil }) {
      throw hasVault
        ? KeyGateError.lastReader(key.name) : .vaultMissing(engine.locations.vault.path)
    }
    let isReader = key.vault != nil && hasVault
    if isReader {
      try VaultReaders(engine).expel(key, from: session.openVault())
    } else {
      try session.approve()
    }
    return try retire(key, rewroteVault: isReader)
  }

  private func retire(_ key: KeyRecord, rewroteVault: Bool) throws -> Removal {
    try engine.keys.update { $0.retire { $0.id == key.id } }
    try forgetRemovedKeys()
    try engine.log.record(.removed, key: key.name)
    return Removal(keyName: key.name.escaped, rewroteVault: rewroteVault)
  }

  /// Forgets every key, with no approval. The vault and a lockout stay. In the system store, this
  /// alone lets an account pass without a key again. Returns the paths that unreadable files, and
  /// those of another account or uid, were set aside at.
  @discardableResult
  package func reset() throws -> [String] {
    let account = engine.locations.account
    if account != nil { try SystemStore().prepare() }
    let lock = try PromptLock(engine.locations.promptLock)
    lock.describe(purpose: "keygate reset")
    defer { withExtendedLifetime(lock) {} }
    let leftovers = try account.map {
      try SystemStore().setAsideLeftovers(of: $0, suffix: suffix(marking: "former"))
    }
    let setAside = try [
      setAsideIfUnreadable(engine.locations.keys) { _ = try engine.keys.load() },
      setAsideIfUnreadable(engine.locations.ledger) { _ = try engine.attempts.load() },
    ]
    try engine.keys.update { $0.forgetAll() }
    try forgetRemovedKeys()
    try engine.log.record(.reset)
    if let account { try SystemStore().excuse(account) }
    return (leftovers ?? []) + setAside.compactMap { $0 }
  }

  private func forgetRemovedKeys() throws {
    let keys = try engine.keys.load().allKeys
    try engine.attempts.update {
      $0.keepUses(of: keys)
      $0.attempts.endGraceWindows()
    }
  }

  private func setAsideIfUnreadable(_ file: PrivateFile, load: () throws -> Void) throws -> String?
  {
    do { try load() } catch  where KeyGateError(error).code != .storeTooNew {
      let name = file.name + suffix(marking: "unreadable")
      try file.folder.locked(within: engine.waitLimit) { try file.move(to: name) }
      return "\(file.folder.path)/\(name)"
    }
    return nil
  }

  private func suffix(marking reason: String) -> String {
    ".\(reason)-\(Int64(engine.now().wall))-\(UInt16.random(in: 0...9999))"
  }
}
