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

  package init(owner: String?) { self.owner = owner }

  package var isSound: Bool {
    keys.count <= Self.capacity && Set(keys.map(\.id)).count == keys.count
      && (keys + retired).allSatisfy(\.isSound)
  }

  package var hasReaders: Bool { keys.contains { $0.vault != nil } }

  /// The retired keys that were removed on purpose, and not forgotten by a reset.
  package var removedIDs: [String] { retired.filter { $0.isForgotten != true }.map(\.id) }

  package func index(of name: String) throws -> Int {
    if let index = keys.firstIndex(where: { $0.name.lowercased() == name.lowercased() }) {
      return index
    }
    throw KeyGateError(
      .notFound, "No enrolled key is named \(name.quoted).",
      hint: name.closest(among: keys.map(\.name)).map { "Did you mean \($0.quoted)?" }
        ?? "`keygate list` shows the names.")
  }

  /// Adds a key under a name that is free.
  package mutating func add(_ key: KeyRecord) throws {
    try checkRoom(forName: key.name)
    keys.append(key)
  }

  package func checkRoom(forName name: String?) throws {
    guard keys.count < Self.capacity else {
      throw KeyGateError(
        .limitExceeded, "\(Self.capacity) keys are enrolled, which is the limit.",
        hint: "Remove one with `keygate remove NAME`.")
    }
    if let name { try checkName(name) }
  }

  package func checkName(_ name: String, renaming: Int? = nil) throws {
    guard (1...64).contains(name.unicodeScalars.count), name.escaped == name, name.trimmed == name
    else {
      throw KeyGateError(
        .usage, "\(name.quoted) cannot be a key's name.",
        hint: "Use 1 to 64 printable characters, with no space at either end.")
    }
    if let taken = try? index(of: name), taken != renaming {
      throw KeyGateError(
        .conflict, "A key is already named \(keys[taken].name.quoted).",
        hint: "Choose another name.")
    }
  }

  /// A valid and unused name made from `wish`, which may be any text.
  package func freeName(like wish: String) -> String {
    let clean = String(wish.escaped.unicodeScalars.prefix(60)).trimmed
    let base = clean.isEmpty ? "Security key" : clean
    return (1...).lazy.map { $0 == 1 ? base : "\(base) \($0)" }
      .first { (try? index(of: $0)) == nil }!
  }

  package mutating func retire(where isLeaving: (KeyRecord) -> Bool) {
    retired += keys.filter(isLeaving)
    keys.removeAll(where: isLeaving)
  }

  package mutating func forgetAll() {
    for index in keys.indices { keys[index].isForgotten = true }
    retire { _ in true }
  }

  package mutating func setVaultAccess(_ access: KeyRecord.VaultAccess?, of id: String) {
    for index in keys.indices where keys[index].id == id { keys[index].vault = access }
  }
}
