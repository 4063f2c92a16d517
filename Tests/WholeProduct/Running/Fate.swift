/// Decides which kind of step comes next. It knows of no fault and follows no scenario.
struct Fate {
  private var dice: Dice
  private var kinds: [(item: Kind, weight: Int)] = []

  /// Steps that run one of the `wanted` commands come up much more often.
  init(seed: UInt64, commands: Set<String>, wanted: Set<String>) {
    dice = Dice(seed: seed)
    for members in Kind.areas {
      let favour = dice.pick([1, 2, 8])
      for kind in members {
        // Drawn for every kind, so that a seed changes little when a command is missing.
        let liking = dice.pick([1, 2, 2, 6])
        guard kind.commands.allSatisfy(commands.contains) else { continue }
        let isWanted = kind.commands.contains(where: wanted.contains)
        kinds.append((kind, isWanted ? 200 : kind.weight * favour * liking))
      }
    }
  }

  /// Usually one move. People and programs also repeat themselves, up to a dozen times.
  mutating func nextMoves() -> [Move] {
    let kind = dice.chance(percent: 40) ? dice.pick(Kind.chores) : dice.pick(weighted: kinds)
    let seed = UInt32(truncatingIfNeeded: dice.next())
    let count = dice.chance(percent: 25) ? min(dice.pick([2, 2, 2, 3, 12]), kind.repeatLimit) : 1
    return (0..<count).map { Move(kind: kind.name, seed: seed, round: $0) }
  }
}
