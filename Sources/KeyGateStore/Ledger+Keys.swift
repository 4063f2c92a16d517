import KeyGateProof

extension Ledger {
  package mutating func keepUses(of keys: [KeyRecord]) {
    let ids = Set(keys.map(\.id))
    uses.removeAll { !ids.contains($0.key) }
    pinShapes = pinShapes?.filter { ids.contains($0.key) }
  }

  package func lastUsedFirst(_ keys: [KeyRecord]) -> [KeyRecord] {
    let rank = Dictionary(zip(uses.map(\.key), 0...), uniquingKeysWith: min)
    return keys.sorted { rank[$0.id, default: .max] < rank[$1.id, default: .max] }
  }
}
