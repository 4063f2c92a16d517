/// SplitMix64, with draws of its own, so that a seed means the same under every Swift release.
struct Dice {
  private var state: UInt64

  init(seed: UInt64) { state = seed }

  mutating func next() -> UInt64 {
    state &+= 0x9e37_79b9_7f4a_7c15
    var value = (state ^ state >> 30) &* 0xbf58_476d_1ce4_e5b9
    value = (value ^ value >> 27) &* 0x94d0_49bb_1331_11eb
    return value ^ value >> 31
  }

  mutating func number(in range: ClosedRange<Int>) -> Int {
    range.lowerBound + Int(next() % UInt64(range.count))
  }

  mutating func chance(percent: Int) -> Bool { number(in: 1...100) <= percent }

  mutating func pick<Item>(_ items: [Item]) -> Item { items[number(in: 0...items.count - 1)] }

  /// At least one weight must be above zero.
  mutating func pick<Item>(weighted items: [(item: Item, weight: Int)]) -> Item {
    var rest = number(in: 1...items.map(\.weight).reduce(0, +))
    for (item, weight) in items.dropLast() {
      rest -= weight
      if rest <= 0 { return item }
    }
    return items[items.count - 1].item
  }

  mutating func shuffled<Item>(_ items: [Item]) -> [Item] {
    items.map { (item: $0, rank: next()) }.sorted { $0.rank < $1.rank }.map(\.item)
  }
}
