import KeyGateOS

/// `keys.json`: the enrolled keys.
package struct Keyring: StoredDocument, Sendable {
  package static let currentVersion = 1
  package static let capacity = 64
  package static let remedy =
    "Restore it from a backup. Failing that, `keygate reset` sets it aside and forgets every key, "
    + "and a vault then opens only with its recovery key."

  package var version = currentVersion
  /// In the system store, the account's name: a reused uid must not inherit keys.
  package var owner: String?
  package var keys: [KeyRecord] = []
  /// Removed keys grant nothing. They are kept to check the log.
  package var retired: [KeyRecord] = []

  private var remote: [KeyRecord]?
  /// On a laptop, the credentials that have answered a server. They too only serve to check the log.
  package var usedForServers: [KeyRecord]?

  package init(owner: String?) { self.owner = owner }

  /// On a server, the keys that answer through SSH. They are kept apart from `keys`, so that nothing
  /// that asks an attached key accepts them.
  package var remoteKeys: [KeyRecord] {
    get { remote ?? [] }
    set { remote = newValue.isEmpty ? nil : newValue }
  }

  package var allKeys: [KeyRecord] { keys + remoteKeys }

  package var isSound: Bool {
    allKeys.count <= Self.capacity && Set(allKeys.map(\.id)).count == allKeys.count
      && (allKeys + retired + (usedForServers ?? [])).allSatisfy(\.isSound)
  }

  package var hasReaders: Bool { keys.contains { $0.vault != nil } }

  /// The retired keys that were removed on purpose, and not forgotten by a reset.
  package var removedIDs: [String] { retired.filter { $0.isForgotten != true }.map(\.id) }

  package func key(named name: String) throws -> KeyRecord {
    if let key = allKeys.first(where: { $0.name.lowercased() == name.lowercased() }) { return key }
    throw KeyGateError(
      .notFound, "No enrolled key is named \(name.quoted).",
      hint: name.closest(among: allKeys.map(\.name)).map { "Did you mean \($0.quoted)?" }
        ?? "`keygate list` shows the names.")
  }

  /// Adds a key under a name that is free.
  package mutating func add(_ key: KeyRecord) throws {
    try checkRoom(forName: key.name)
    keys.append(key)
  }

  package mutating func addRemote(_ key: KeyRecord) throws {
    try checkRoom(forName: key.name)
    remoteKeys.append(key)
  }

  package mutating func changeKeys(_ change: (inout KeyRecord) -> Void) {
    for index in keys.indices { change(&keys[index]) }
    for index in remoteKeys.indices { change(&remoteKeys[index]) }
  }

  package func checkRoom(forName name: String?) throws {
    guard allKeys.count < Self.capacity else {
      throw KeyGateError(
        .limitExceeded, "\(Self.capacity) keys are enrolled, which is the limit.",
        hint: "Remove one with `keygate remove NAME`.")
    }
    if let name { try checkName(name) }
  }

  package func checkName(_ name: String, renaming: KeyRecord? = nil) throws {
    guard (1...64).contains(name.unicodeScalars.count), name.escaped == name, name.trimmed == name
    else {
      throw KeyGateError(
        .usage, "\(name.quoted) cannot be a key's name.",
        hint: "Use 1 to 64 printable characters, with no space at either end.")
    }
    if let taken = try? key(named: name), taken.id != renaming?.id {
      throw KeyGateError(
        .conflict, "A key is already named \(taken.name.quoted).",
        hint: "Choose another name.")
    }
  }

  /// A valid and unused name made from `wish`, which may be any text.
  package func freeName(like wish: String) -> String {
    let clean = String(wish.escaped.unicodeScalars.prefix(60)).trimmed
    let base = clean.isEmpty ? "Security key" : clean
    return (1...).lazy.map { $0 == 1 ? base : "\(base) \($0)" }
      .first { (try? key(named: $0)) == nil }!
  }

  package mutating func retire(where isLeaving: (KeyRecord) -> Bool) {
    retired += allKeys.filter(isLeaving)
    keys.removeAll(where: isLeaving)
    remoteKeys.removeAll(where: isLeaving)
  }

  package mutating func forgetAll() {
    changeKeys { $0.isForgotten = true }
    retire { _ in true }
  }

  package mutating func setVaultAccess(_ access: KeyRecord.VaultAccess?, of id: String) {
    for index in keys.indices where keys[index].id == id { keys[index].vault = access }
  }
}
