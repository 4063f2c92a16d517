import KeyGateProof

extension Ledger {
  package mutating func keepUses(of keys: [KeyRecord]) {
    let ids = Set(keys.map(\.id))
    uses.removeAll { !ids.contains($0.key) }
    pinShapes = pinShapes?.filter { ids.contains($0.key) }
  }

  /// Whether the key was enrolled on a card reader, or was last used on one.
  package func isCard(_ key: KeyRecord) -> Bool {
    key.isCard == true || lastUse(of: key)?.plug.hasPrefix(KeyNode.cardPrefix) == true
  }

  package func lastUsedFirst(_ keys: [KeyRecord]) -> [KeyRecord] { lastUsedFirst(keys, by: \.id) }

  /// The same for anything that has a key's id.
  package func lastUsedFirst<Key>(_ keys: [Key], by id: (Key) -> String) -> [Key] {
    let rank = Dictionary(zip(uses.map(\.key), 0...), uniquingKeysWith: min)
    return keys.sorted { rank[id($0), default: .max] < rank[id($1), default: .max] }
  }
}
