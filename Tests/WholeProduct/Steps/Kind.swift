/// A kind of step that a life can draw. A new command joins the test by getting one.
struct Kind: Sendable {
  /// Each life favours some of these and neglects others, so that it gets deep into a few.
  static let areas = [keys, secrets, everyday, sync, tools, gate, system, accidents]
  static let all = areas.flatMap { $0 } + chores

  let name: String
  /// The commands of `keygate help --all`, and the helper programs, that it runs.
  let commands: [String]
  let weight: Int
  /// Whether it can meet a `Trouble`.
  let canGoWrong: Bool
  /// How often in a row it is worth doing.
  let repeatLimit: Int
  /// Nil if the machine's state leaves nothing of this kind to do.
  let draw: @Sendable (inout Draw) -> Step?

  /// The name is also the command, unless `runs` lists the commands.
  init(
    _ name: String, runs commands: [String]? = nil, weight: Int = 2, canGoWrong: Bool = true,
    repeatLimit: Int = 3, draw: @escaping @Sendable (inout Draw) -> Step?
  ) {
    self.name = name.replacing(" ", with: "-")
    self.commands = commands ?? [name]
    self.weight = weight
    self.canGoWrong = canGoWrong
    self.repeatLimit = repeatLimit
    self.draw = draw
  }

  /// A command that only prints, in any of the given stores.
  static func listing(_ command: String, _ variants: [String] = [""], in stores: [Store]) -> Kind {
    Kind(command, weight: 1, canGoWrong: false, repeatLimit: 1) { draw in
      let words = [command, draw.dice.pick(variants)].filter { !$0.isEmpty }
      guard let store = draw.storeWithKey(among: stores) else { return nil }
      let keys = draw.usualKey(for: store)
      return draw.step(Call(store, keygate: words.joined(separator: " ")), keys: keys)
    }
  }
}

/// All that is needed to draw one step again.
struct Move: Codable, Equatable, CustomStringConvertible {
  let kind: String
  let seed: UInt32
  /// A move can be repeated, with the same choices and a new value.
  var round = 0
  var mayGoWrong = true
  var store: Store?

  /// Half of the moves that are repeated go back and forth between alice's two machines.
  var changesMachine: Bool { seed % 2 == 1 && round % 2 == 1 }

  var description: String {
    let extras = (store.map { [$0.rawValue] } ?? []) + (mayGoWrong ? [] : ["calm"])
    return ([kind, String(seed, radix: 16), String(round)] + extras).joined(separator: ".")
  }

  /// Draws the step, and notes which store it chose.
  mutating func step(for model: Model) throws -> (kind: Kind, step: Step)? {
    guard let kind = Kind.all.first(where: { [kind] in $0.name == kind }) else {
      throw RigError("there is no step called \(kind)")
    }
    var draw = Draw(self, model: model)
    guard var step = kind.draw(&draw) else { return nil }
    if kind.canGoWrong, mayGoWrong { draw.addTrouble(to: &step) }
    store = draw.chosenStore
    return (kind, step)
  }
}

extension Move {
  init(parsing text: Substring) throws {
    let parts = text.split(separator: ".")
    guard parts.count >= 3, let seed = UInt32(parts[1], radix: 16), let round = Int(parts[2]) else {
      throw RigError("\(text) is not a step that this test printed")
    }
    self.init(
      kind: String(parts[0]), seed: seed, round: round, mayGoWrong: parts.last != "calm",
      store: parts.dropFirst(3).first.flatMap { Store(rawValue: String($0)) })
  }
}
