/// Every value that was given to a vault, and whether its owner has let it go.
struct Ledger {
  /// The manual's figure: the history of a name holds this many changes.
  static let historyLength = 10

  struct Entry {
    let token: Token
    let family: String
    /// Every name that it has had.
    var names: Set<String>
    /// Its owner changed it, on a machine where it was the current value.
    var wasReplaced = false
    /// Its owner removed it, on a machine that had it.
    var wasRemoved = false
    /// One of its names was removed later, on any machine.
    var hasLostName = false
    /// It left a full history, and KeyGate named that secret.
    var wasPushedOut = false
    var laterChanges = 0
  }

  private(set) var entries: [Entry] = []

  subscript(token: Token) -> Entry? { entries.first { $0.token == token } }

  mutating func add(_ token: Token, as names: Set<String>, in store: Store) {
    if self[token] == nil {
      entries.append(Entry(token: token, family: store.family, names: names))
    }
  }

  /// `isReplaced` picks the values that the change takes the place of.
  mutating func change(_ name: String, in store: Store, isReplaced: (Token) -> Bool) {
    update(name, in: store) { entry in
      entry.laterChanges += 1
      if isReplaced(entry.token) { entry.wasReplaced = true }
    }
  }

  mutating func remove(_ name: String, from vault: OpenedVault?, in store: Store) {
    update(name, in: store) { entry in
      entry.hasLostName = true
      if vault?.text.has(entry.token) == true { entry.wasRemoved = true }
    }
  }

  /// A sync can fill a history with changes that were counted under another name.
  mutating func makeRoom(
    for name: String, from old: OpenedVault, to new: OpenedVault, in store: Store
  ) {
    let kept = new.text.lines.count { $0.hasPrefix("earlier \(name) ") }
    guard kept >= Self.historyLength else { return }
    update(name, in: store) { entry in
      if old.text.has(entry.token), !new.text.has(entry.token) { entry.wasPushedOut = true }
    }
  }

  mutating func rename(_ old: String, to new: String, in store: Store) {
    var moved = 1
    update(old, in: store) { entry in
      entry.names.insert(new)
      moved += 1
    }
    // The two histories become one.
    update(new, in: store) { $0.laterChanges += moved }
  }

  /// Whether a vault that held this value may now be without it.
  static func mayGo(_ entry: Entry, wasCurrent: Bool) -> Bool {
    if entry.wasRemoved { return true }
    if wasCurrent, !entry.wasReplaced { return false }
    return entry.hasLostName || entry.wasPushedOut || entry.laterChanges >= historyLength
  }

  private mutating func update(_ name: String, in store: Store, _ edit: (inout Entry) -> Void) {
    for index in entries.indices
    where entries[index].family == store.family && entries[index].names.contains(name) {
      edit(&entries[index])
    }
  }
}
