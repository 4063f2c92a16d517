import FoundationEssentials

/// What one life is to do. The outer process hands it to the one inside the machine.
struct Plan: Codable {
  enum Course: Codable {
    case drawn(seed: UInt64, steps: Int, wanted: Set<String>)
    case replayed([Move])
  }

  let course: Course
  /// The commands that the programs have. A step that needs another is left out.
  let commands: Set<String>
  /// Ends the life at the first breach with this id.
  var sought: String?
  var isVerbose = false
}

/// What one life did and found.
struct Biography: Codable {
  struct Entry: Codable {
    let move: Move
    /// Whether it failed or only read, so that the shrinker can try without it first.
    let seemsIdle: Bool
    let hasGoneWrong: Bool
  }

  struct Finding: Codable {
    let breach: Breach
    /// How many entries led to it.
    let length: Int
    /// The shell lines up to it, and what the last of them printed.
    let script: [String]
    let output: String
  }

  var entries: [Entry] = []
  var findings: [Finding] = []
  /// How often each command was run, and how often it worked.
  var drawn: [String: Int] = [:]
  var worked: [String: Int] = [:]
}

/// Lives one life, inside the throw-away machine: draw a step, do it, and check every promise.
final class Life {
  private let plan: Plan
  private let machine = Machine()
  private var model = Model()
  private var biography = Biography()
  private var script = Script()
  private var lastUse = KeyUse()

  init(_ plan: Plan) { self.plan = plan }

  func live() throws -> Biography {
    switch plan.course {
    case .replayed(let moves):
      for move in moves where !hasFoundSought { try make(move) }
    case .drawn(let seed, let steps, let wanted):
      var fate = Fate(seed: seed, commands: plan.commands, wanted: wanted)
      while biography.entries.count < steps {
        for move in fate.nextMoves() where biography.entries.count < steps { try make(move) }
      }
    }
    return biography
  }

  private var hasFoundSought: Bool { biography.findings.contains { $0.breach.id == plan.sought } }

  private func make(_ move: Move) throws {
    var move = move
    guard let (kind, step) = try move.step(for: model) else { return }
    let before = model
    let idleUse = try machine.ports.use.since(lastUse)
    let seen = try machine.perform(step)
    try model.record(step, seen)
    model.keysWithFinger = try machine.ports.keys(with: "fingers")
    model.alwaysVerifying = try machine.ports.keys(with: "always_uv")
    let turn = Turn(kind, step, seen, before: before, after: model, idleUse: idleUse, on: machine)
    try turn.checkPromises()

    // The probes may have changed the ports and the count of attempts.
    if turn.hasProbed { try model.refreshFiles() }
    model.plugged = machine.ports.plugged
    lastUse = try machine.ports.use
    note(move, turn)
  }

  private func note(_ move: Move, _ turn: Turn) {
    let hasWorked = turn.call.goodStatuses.contains(turn.outcome.status)
    let hasGoneWrong = turn.call.isOnTerminal || !turn.step.trouble.isNone
    for command in turn.kind.commands {
      biography.drawn[command, default: 0] += 1
      if hasWorked { biography.worked[command, default: 0] += 1 }
    }
    biography.entries.append(
      Biography.Entry(move: move, seemsIdle: turn.seemsIdle, hasGoneWrong: hasGoneWrong))
    let lines = script.add(turn.step)
    if plan.isVerbose {
      let report = lines + turn.seen.text.lines.prefix(30).map { "    " + $0 }
      complain((report + ["    [\(move): status \(turn.outcome.status)]"]).joined(separator: "\n"))
    }
    for (breach, probe) in turn.breaches
    where !biography.findings.contains(where: { $0.breach.id == breach.id }) {
      var proof = script
      if let probe { proof.add(probe.step) }
      let output = (probe?.seen ?? turn.seen).text
      biography.findings.append(
        Biography.Finding(
          breach: breach, length: biography.entries.count, script: proof.lines, output: output))
    }
  }
}

extension Turn {
  fileprivate var seemsIdle: Bool {
    guard outcome.status == 0 else { return true }
    switch call.intent {
    case .read, .readLogin, .authenticate, .diagnose: return true
    case .none: return !kind.commands.isEmpty && call.prize != .vaultChange
    default: return false
    }
  }
}

/// Steps as shell lines, with the plugging of keys in between.
private struct Script {
  private(set) var lines: [String] = []
  private var plugged: Set<Key> = []

  /// Returns the new lines.
  @discardableResult
  mutating func add(_ step: Step) -> [String] {
    let actions = Ports.actions(from: plugged, to: step.keys).map { "keygate-sim \($0)" }
    let new = (actions.isEmpty ? [] : [actions.joined(separator: "; ")]) + step.script
    if case .keyPulled = step.trouble { plugged = [] } else { plugged = step.keys }
    lines += new
    return new
  }
}
