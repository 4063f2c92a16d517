import KeyGateOS
import KeyGateProof

// Finding and changing enrolled keys, which no root service does.
extension Keyring {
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

  package mutating func forgetAll() {
    changeKeys { $0.isForgotten = true }
    retire { _ in true }
  }

  package mutating func setVaultAccess(_ access: KeyRecord.VaultAccess?, of id: String) {
    for index in keys.indices where keys[index].id == id { keys[index].vault = access }
    joiningVault?.removeAll { $0 == id }
    if joiningVault == [] { joiningVault = nil }
  }

  /// Whether taking the key out means encrypting the vault again.
  package func mayOpenVault(_ key: KeyRecord) -> Bool {
    key.vault != nil || joiningVault?.contains(key.id) == true
  }
}
