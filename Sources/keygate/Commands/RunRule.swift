import Glibc
import KeyGate
import KeyGateOS
import KeyGateProcess
import KeyGateRuleClient
import KeyGateRules
import KeyGateWire

// `keygate run`, and the display that the rule service starts.
extension Run {
  /// Returns only after `--list`, or if the command did not run to its end.
  func runRule() async throws -> Ending {
    if invocation.has(.list) { return try await listRules() }
    guard let name = invocation.operands.first else { throw invocation.misuse("RULE is missing.") }
    guard !invocation.has(.json) else { throw invocation.misuse("--json needs --list.") }
    var call = try await ruleCall(name, values: Array(invocation.operands.dropFirst()))
    call.hasTerminal = terminal?.isInForeground == true
    call.hasOneOutput = RuleStreams.hasOneOutput
    do {
      let service = try RuleChannel(asking: call, holdSignals())
      let own = call.hasTerminal ? terminal : nil
      try service.show(
        through: Prompter(on: own, service.questionEnd), whileWaiting: { own?.spin() })
      own?.line("Approved.", .good)
      finish()
      let signals = try HeldSignals(
        Interruption.heeded(among: RelayedSignal.allCases.map(\.number)))
      try Ending.exit(asRuleThatRanOver: service, signals: signals)
    } catch let failure as RelayedError {
      finish()
      Output.report(failure.error.forSystemStore())
      return .failed(status: failure.status)
    }
  }

  func ruleDisplay() throws {
    try RuleDisplay.serve(signals: holdSignals(), rewording: { $0.forSystemStore() })
  }

  /// A call with what the flags and the user's own settings say about asking.
  func ruleCall(_ name: String, values: [String]) async throws -> RuleCall {
    var call = RuleCall(rule: name, values: values)
    call.policy = try invocation.policy()
    call.reason = invocation.value(.reason)?.shortened(to: 1000)
    call.seconds = try timeout()?.wholeSeconds
    call.waits = invocation.has(.wait)
    call.queues = (try? await KeyGateContext().settings().queue) ?? false
    call.isOverSSH = variable("SSH_CONNECTION") != nil
    call.runtimeFolder = variable("XDG_RUNTIME_DIR")
    return call
  }

  private func listRules() async throws -> Ending {
    guard invocation.operands.isEmpty else { throw invocation.misuse("--list takes no rule.") }
    let list = try await answering { try RuleChannel.list(holdSignals()) }
    finish()
    if invocation.has(.json) {
      try Output.json(list)
      return .done
    }
    if list.rules.isEmpty {
      Output.note("No rule lists you as a caller. Root keeps rules in \(RuleFolder.path).")
    } else {
      try Output.result(list.rules.map(\.text).joined(separator: "\n\n"))
    }
    if !list.faulty.isEmpty {
      Output.note(
        "warning: Left out for their faults: \(list.faulty.joined(separator: ", ")). "
          + "`sudo keygate rule check` explains them.")
    }
    return .done
  }
}

extension RuleList.Entry {
  fileprivate var text: String {
    var lines = [Rule.usage(of: name, slots: arguments.map(\.name))]
    if !description.isEmpty { lines.append("  \(description)") }
    lines += arguments.map { "  \($0.name.uppercased()): \($0.pattern)" }
    lines.append("  Runs as \(account): \(command)")
    if !secrets.isEmpty { lines.append("  Secrets: \(secrets.joined(separator: ", "))") }
    return lines.map(\.escaped).joined(separator: "\n")
  }
}
