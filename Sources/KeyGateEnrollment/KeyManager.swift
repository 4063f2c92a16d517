import KeyGateKeyring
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
    try rename([engine.keys.load().key(named: name).id: newName], makingRoom: false)
  }

  /// Gives keys new names, by their ids, all at once. With `makingRoom`, another key that has such a
  /// name gets a number after it.
  package func rename(_ newNames: [String: String], makingRoom: Bool) throws {
    var before: [KeyRecord] = []
    var after: [KeyRecord] = []
    try engine.keys.update { keyring in
      before = keyring.allKeys
      let wanted = newNames.values.map { $0.lowercased() }
      let inTheWay = before.filter {
        makingRoom && newNames[$0.id] == nil && wanted.contains($0.name.lowercased())
      }
      let leaving = newNames.keys + inTheWay.map(\.id)
      // Their old names are free first, so that two keys can swap.
      keyring.changeKeys { if leaving.contains($0.id) { $0.name = "" } }
      func give(_ name: String, to old: KeyRecord) throws {
        try keyring.checkName(name)
        keyring.changeKeys { key in
          guard key.id == old.id else { return }
          key.formerNames.append(old.name)
          key.name = name
        }
      }
      for key in before { if let name = newNames[key.id] { try give(name, to: key) } }
      for key in inTheWay { try give(keyring.freeName(like: key.name), to: key) }
      after = keyring.allKeys
    }
    for (old, new) in zip(before, after) where old != new {
      try engine.log.record(.renamed, key: new.name, detail: "was \(old.name.quoted)")
    }
  }

  /// Removes a key once an enrolled key, which may be that one, approves. A remote key needs only
  /// root, since a server may have no other key to ask.
  /// `beforeRemovingApprover` is called if the key approves its own removal, and may throw.
  package func remove(
    _ name: String, for caller: Caller, beforeRemovingApprover: () throws -> Void = {}
  ) throws -> Removal {
    let known = try engine.keys.load()
    let named = try known.key(named: name)
    if known.remoteKeys.contains(named) {
      try retire([named])
      return Removal(keyName: named.name.escaped, rewroteVault: false)
    }
    let action = Action.removeKey(named.name)
    let session = try KeySession(action, for: caller, on: engine)
    let keyring = try engine.keys.load()
    let key = try keyring.key(named: name)
    let hasVault = try VaultFile(engine).exists
    if key.vault != nil, !keyring.keys.contains(where: { $0.id != key.id && $0.vault != nil }) {
      throw hasVault
        ? KeyGateError.lastReader(key.name) : .vaultMissing(engine.locations.vault.path)
    }
    let isReader = keyring.mayOpenVault(key) && hasVault
    let proof = isReader ? try session.approveOpeningVault() : try session.approve()
    if proof.key.id == key.id { try beforeRemovingApprover() }
    if isReader {
      try VaultReaders(engine).expel([(key.id, key.name)], from: session.openVault(after: proof))
    }
    try retire([key])
    return Removal(keyName: key.name.escaped, rewroteVault: isReader)
  }

  package func retire(_ keys: [KeyRecord], detail: String? = nil) throws {
    try PasswordCopies(engine).remove(keys)
    try engine.keys.update { $0.retire { keys.map(\.id).contains($0.id) } }
    try forgetRemovedKeys()
    for key in keys { try engine.log.record(.removed, key: key.name, detail: detail) }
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
    try PasswordCopies(engine).forget()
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
