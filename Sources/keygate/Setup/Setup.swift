import Glibc
import KeyGate
import KeyGateEnrollment
import KeyGateProcess
import KeyGatePrompts

extension Run {
  func setup() async throws -> Ending {
    let setup = try Setup(self)
    guard !invocation.has(.system) else {
      return try await setup.forSystem() ? .done : .failed(status: 1)
    }
    guard geteuid() != 0 || variable("SUDO_USER") == nil else {
      throw KeyGateError(
        .usage, "Under sudo, this would set up root's own keys and secrets, not yours.",
        hint: "Run `keygate setup` as yourself. It calls sudo where it needs to.")
    }
    try await setup.forUser()
    return try await doctor()
  }
}

/// `keygate setup`: it looks at what is there, and offers each thing that is missing.
@CommandActor
final class Setup {
  let run: Run
  let context: KeyGateContext
  let terminal: Terminal
  /// The latest enrolment of this run, whose approval serves for the next.
  var lastEnrollment: FinishedEnrollment?
  var hasDeclinedVault = false
  private var hasFailed = false

  fileprivate init(_ run: Run) throws {
    self.run = run
    context = try run.context()
    terminal = try run.foregroundTerminal()
  }

  fileprivate func forUser() async throws {
    say("This sets up KeyGate. Enter takes the answer in capitals, and `n` skips a step.")
    try await step("Your key", firstKey)
    try await step("Your vault", vault)
    try await step("A spare key", spareKey)
    try await step("sudo and the screen locker", handOverToRoot)
    try await step("Settings", settings)
    terminal.line("\nA last check", .strong)
  }

  /// The part that needs root. Returns whether every step that was tried worked.
  fileprivate func forSystem() async throws -> Bool {
    try await step("Your key, for the system", firstKey)
    try await step("A spare key, for the system", spareKey)
    try await step("Where the key is asked for", services)
    return !hasFailed
  }

  var isForSystem: Bool { run.invocation.has(.system) }

  func say(_ text: String) { terminal.line(text) }

  func ask(_ prompt: String) throws -> String {
    defer { run.finish() }
    let typed = try terminal.ask(prompt, echo: true, by: nil, run.holdSignals())
    return typed?.line.unprotectedText.trimmed ?? ""
  }

  func agrees(_ question: String, byDefault: Bool = true) throws -> Bool {
    while true {
      switch try ask("\(question) [\(byDefault ? "Y/n" : "y/N")] ").lowercased() {
      case "": return byDefault
      case "y", "yes": return true
      case "n", "no": return false
      default: say("Type y or n.")
      }
    }
  }

  /// A step that fails can be tried again or skipped. Only a cancel ends the run.
  private func step(_ title: String, _ body: @CommandActor () async throws -> Void) async throws {
    terminal.line("\n" + title, .strong)
    while true {
      do { return try await body() } catch {
        let error = KeyGateError(error)
        guard error.code != .cancelled else { throw error }
        terminal.line(error.messageWithAttempts, .bad)
        say(error.hint)
      }
      guard try agrees("Try this step again?", byDefault: false) else { break }
    }
    hasFailed = true
  }
}
