/// Decides which kind of step comes next. It knows of no fault and follows no scenario.
struct Fate {
  private var dice: Dice
  private var kinds: [(item: Kind, weight: Int)] = []

  init(seed: UInt64, commands: Set<String>) {
    dice = Dice(seed: seed)
    for (_, members) in Kind.areas {
      let favour = dice.pick([1, 2, 8])
      for kind in members {
        // Drawn for every kind, so that a seed changes little when a command is missing.
        let liking = dice.pick([1, 2, 2, 6])
        guard kind.commands.allSatisfy(commands.contains) else { continue }
        kinds.append((kind, kind.weight * favour * liking))
      }
    }
  }

  /// Usually one move. People and programs also repeat themselves, up to a dozen times.
  mutating func nextMoves() -> [Move] {
    let kind = dice.pick(weighted: kinds)
    let seed = UInt32(truncatingIfNeeded: dice.next())
    let count = dice.chance(percent: 12) ? min(dice.pick([2, 3, 12]), kind.repeatLimit) : 1
    return (0..<count).map { Move(kind: kind.name, seed: seed, round: $0) }
  }
}
