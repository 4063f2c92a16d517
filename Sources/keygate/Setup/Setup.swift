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
    guard !invocation.has(.yes) else { throw invocation.misuse("--yes needs --system.") }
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
  /// The vault and the keys are still to come from another machine.
  var isAwaitingSync = false
  /// Whether this run has enrolled a key for the system, or found that it is.
  var usesSystem = false
  let system: SystemSide
  private var hasFailed = false

  fileprivate init(_ run: Run) throws {
    self.run = run
    context = try run.context()
    system = try SystemSide(run)
    terminal = try run.foregroundTerminal()
  }

  fileprivate func forUser() async throws {
    say("This sets up KeyGate. Enter takes the usual answer, and `n` skips a step.")
    try await step("Your other machines", otherMachine)
    try await step("Your key", firstKey)
    try await step("Your vault", vault)
    try await step("sudo, logging in and the screen locker", handOverToRoot)
    try await step("A spare key", spareKey)
    if usesSSH { try await step("SSH and git", sshAgent) }
    try await step("How often KeyGate asks", howOften)
    terminal.line("\nA last check", .strong)
  }

  /// The part that needs root. Returns whether every step that was tried worked.
  fileprivate func forSystem() async throws -> Bool {
    if !run.invocation.has(.yes) {
      try await step("Your key, for the system", firstKey)
      try await step("A spare key, for the system", spareKey)
    }
    try await step("Where the key is asked for", services)
    return !hasFailed
  }

  var isForSystem: Bool { run.invocation.has(.system) }

  func say(_ text: String) { terminal.line(text) }

  func ask(_ prompt: String) throws -> String { try run.ask(prompt, on: terminal) }

  /// A path as a person types it, which may start with `~/`.
  func askForPath(_ prompt: String) throws -> String {
    let typed = try ask(prompt)
    return typed.hasPrefix("~/") ? (variable("HOME") ?? "~") + typed.dropFirst() : typed
  }

  func isNo(_ answer: String) -> Bool { ["n", "no"].contains(answer.lowercased()) }

  /// Someone who has been answering `y` may type it for any question.
  func takesUsual(_ answer: String) -> Bool { ["", "y", "yes"].contains(answer.lowercased()) }

  func agrees(_ question: String, byDefault: Bool = true) throws -> Bool {
    run.invocation.has(.yes) ? byDefault : try asks(question, byDefault: byDefault)
  }

  /// The same, even with `--yes`.
  func asks(_ question: String, byDefault: Bool = true) throws -> Bool {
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
