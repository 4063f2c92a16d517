import FoundationEssentials
import Glibc
import KeyGate
import KeyGateDoctor
import KeyGateKeys
import KeyGateOS
import KeyGateProcess
import KeyGatePrompts
import KeyGateProof
import KeyGateWire

/// `keygate doctor --self-test`: it tries one real key in a throw-away home, and prints a row for
/// the table in docs/keys.md.
@CommandActor
struct SelfTest {
  private enum Outcome: Equatable {
    case passed
    case skipped(String)
    case failed(String)

    var cell: String {
      switch self {
      case .passed: "yes"
      case .skipped(let reason): "not tried: \(reason)"
      case .failed(let cause): "**no: \(cause)**"
      }
    }

    var isFailure: Bool {
      guard case .failed = self else { return false }
      return true
    }
  }

  private let run: Run
  private let terminal: Terminal
  private let home: String
  private let context: KeyGateContext

  init(_ run: Run) throws {
    guard ![.json, .report, .system, .user].contains(where: run.invocation.has) else {
      throw run.invocation.misuse("--self-test takes no other option.")
    }
    self.run = run
    terminal = try run.foregroundTerminal()
    home = try makeTemporaryFolder(named: "keygate-self-test")
    var context = KeyGateContext(source: LocalAuthenticators()) { [home] in
      try .user { $0 == "HOME" ? home : nil }
    }
    context.host = try run.context().host
    context.host.usesAgent = false
    self.context = context
  }

  func walkThrough() async throws -> Ending {
    defer { try? FileManager.default.removeItem(atPath: home) }
    let keys = try await context.attachedKeys(onlyNew: false)
    guard let attached = keys.first else { throw KeyGateError.noKey }
    guard keys.count == 1 else {
      throw KeyGateError(
        .conflict, "\(keys.count) keys are attached.", hint: "Leave only the one to test.")
    }
    let info = try attached.outcome.get()
    terminal.line(
      "This takes about two minutes. It stores nothing on the key, and leaves your own keys and secrets alone."
    )

    var outcomes = [
      try await step("Enrolment: touch the key twice.") { try await $0.enroll(name: "the key") }
    ]
    if outcomes == [.passed] {
      outcomes.append(
        try await step("Touch: touch it once more.") {
          try await $0.evaluatePolicy(.touch, localizedReason: "")
        })
      outcomes.append(attached.node.isCard ? .skipped("a card does not wait") : try await cancel())
      outcomes.append(try await verify(info))
      outcomes.append(try await secret(info))
    }
    let report = try await context.keyReports().first
    try printRow(for: attached.node, report?.info, outcomes)
    // A card may have been lifted by now.
    let isStillThere = try await context.attachedKeys(onlyNew: false).contains {
      $0.outcome.failure == nil
    }
    guard isStillThere || attached.node.isCard else {
      terminal.line("The key stopped answering at the end. Please say so with the row.", .bad)
      return .failed(status: 1)
    }
    return outcomes.contains(where: \.isFailure) ? .failed(status: 1) : .done
  }

  private func cancel() async throws -> Outcome {
    var wasTouched = false
    let outcome = try await step("Cancel: do NOT touch the key. KeyGate stops it after 3 seconds.")
    { context in
      let timer = try Cancellation()
      let stops = try CombinedCancellation()
      for cause in [timer, context.host.cancellation].compactMap({ $0 }) {
        try stops.include(cause)
      }
      var context = context
      context.host.cancellation = stops.cancellation
      let watcher = OnBlink {
        try? WorkerThread {
          sleep(3)
          timer.cancel()
        }.detach()
      }
      context.host.interaction = Prompter([TerminalPlace(terminal, stops.cancellation), watcher])
      do { try await context.evaluatePolicy(.touch, localizedReason: "") } catch
        where timer.isCancelled
      {
        return
      }
      wasTouched = true
    }
    guard outcome == .passed else { return outcome }
    guard !wasTouched else { return .skipped("the key answered first") }
    return try agrees("Has the key stopped blinking?") ? .passed : .failed("it kept blinking")
  }

  private func verify(_ info: KeyInfo) async throws -> Outcome {
    guard info.canVerify else { return .skipped("the key has none set") }
    guard try agrees("\nTry the key's PIN or fingerprint? A wrong PIN costs one of its tries.")
    else {
      return .skipped("declined")
    }
    return try await step("PIN: give it, then touch the key.") {
      try await $0.evaluatePolicy(.verify, localizedReason: "")
    }
  }

  /// A vault opens only if the key gives the same secret twice.
  private func secret(_ info: KeyInfo) async throws -> Outcome {
    guard info.hasHMACSecret else { return .skipped("the key lacks it") }
    let outcome = try await step(
      "hmac-secret: touch the key twice, to make a vault and to open it."
    ) {
      try await $0.vault.create(policy: info.alwaysVerifies ? .verify : .touch) { _ in }
      _ = try await $0.vault.names()
    }
    return outcome == .failed(KeyGateError.Code.ageMissing.rawValue)
      ? .skipped("age is not installed") : outcome
  }

  private func step<Value>(
    _ instruction: String, _ body: @CommandActor (KeyGateContext) async throws -> Value
  )
    async throws -> Outcome
  {
    terminal.line("\n" + instruction, .strong)
    do {
      try await run.prompting(context) { context in
        // Ctrl-C ends the process as soon as the prompt is over.
        defer {
          if context.host.cancellation?.isCancelled == true {
            try? FileManager.default.removeItem(atPath: home)
          }
        }
        _ = try await body(context)
      }
      return .passed
    } catch {
      let error = KeyGateError(error)
      terminal.line(error.description, .bad)
      return .failed(error.code.rawValue)
    }
  }

  private func agrees(_ question: String) throws -> Bool {
    defer { run.finish() }
    let typed = try terminal.ask("\(question) [Y/n] ", echo: true, by: nil, run.holdSignals())
    return ["", "y", "yes"].contains(typed?.line.unprotectedText.trimmed.lowercased())
  }

  private func printRow(for node: KeyNode, _ description: KeyDescription?, _ outcomes: [Outcome])
    throws
  {
    let system = SystemReport(within: WaitLimit(timeout: .seconds(5)))
    let firmware = description.flatMap {
      $0.firmwareVersion == 0 ? nil : "0x" + String($0.firmwareVersion, radix: 16)
    }
    let results = outcomes.map(\.cell) + Array(repeating: "not tried", count: 5 - outcomes.count)
    let cells =
      [node.product, firmware ?? "not stated"] + results
      + ["\(keyGateVersion), \(system.distribution), \(system.libfido2)"]
    terminal.line("\nPlease send this row for docs/keys.md, whatever it says:", .strong)
    try Output.result(
      "| " + cells.map { $0.escaped.replacing("|", with: "/") }.joined(separator: " | ") + " |")
  }
}

/// Does something when the key starts to wait for a person.
private struct OnBlink: PromptPlace {
  let kind = PlaceKind.output
  let act: () -> Void

  func begin(_: Prompt) {}

  func report(_ progress: AuthenticationProgress) {
    if [.touch, .fingerprint, .confirmOnKey].contains(progress) { act() }
  }
}
