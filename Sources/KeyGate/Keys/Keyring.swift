/// `keys.json`: the enrolled keys.
package struct Keyring: StoredDocument, Sendable {
  static let currentVersion = 1
  package static let capacity = 64
  static let remedy =
    "Restore it from a backup. Failing that, `keygate reset` sets it aside and forgets every key, "
    + "and a vault then opens only with its recovery key."

  var version = currentVersion
  /// In the system store, the account's name: a reused uid must not inherit keys.
  var owner: String?
  package var keys: [KeyRecord] = []
  /// Removed keys grant nothing. They are kept to check the log.
  var retired: [KeyRecord] = []

  var isSound: Bool {
    keys.count <= Self.capacity && Set(keys.map(\.id)).count == keys.count
      && (keys + retired).allSatisfy(\.isSound)
  }

  var hasReaders: Bool { keys.contains { $0.vault != nil } }

  func index(of name: String) throws -> Int {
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

  func checkRoom(forName name: String?) throws {
    guard keys.count < Self.capacity else {
      throw KeyGateError(
        .limitExceeded, "\(Self.capacity) keys are enrolled, which is the limit.",
        hint: "Remove one with `keygate remove NAME`.")
    }
    if let name { try checkName(name) }
  }

  func checkName(_ name: String, renaming: Int? = nil) throws {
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

  mutating func retire(where isLeaving: (KeyRecord) -> Bool) {
    retired += keys.filter(isLeaving)
    keys.removeAll(where: isLeaving)
  }

  mutating func setVaultAccess(_ access: KeyRecord.VaultAccess?, of id: String) {
    for index in keys.indices where keys[index].id == id { keys[index].vault = access }
  }
}

extension Gate {
  package func loadKeyring() throws -> Keyring {
    let owner = locations.account?.name
    let keyring = try locations.keys.load(Keyring.self, memo: keyringMemo) ?? Keyring(owner: owner)
    guard keyring.owner == owner else {
      throw KeyGateError.unsafe(
        locations.keys.path, "it was made for the account \((keyring.owner ?? "").quoted)",
        fix: "Start over with `keygate reset` (with --system for the system store).")
    }
    return keyring
  }

  package func updateKeyring(_ change: (inout Keyring) throws -> Void) throws {
    try locations.keys.folder.locked(within: waitLimit) {
      var keyring = try loadKeyring()
      try change(&keyring)
      try locations.keys.save(keyring)
    }
  }
}
