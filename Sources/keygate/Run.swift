import Glibc
import KeyGate
import KeyGateEngine
import KeyGateModel
import KeyGateOS

/// What every command shares: its arguments, the gate and the person's terminal.
@MainActor
final class Run {
  let invocation: Invocation
  private(set) lazy var terminal = Terminal()
  private let interruption: Interruption

  init(_ invocation: Invocation) throws {
    self.invocation = invocation
    interruption = try Interruption()
    // A bad value is the command's to report, in JSON if that was asked for.
    if let timeout = try? timeout() { Output.limit.withLock { $0 = WaitLimit(timeout: timeout) } }
  }

  var operand: String { invocation.operands[0] }

  /// Until `finish`, Ctrl-C and its kin cancel the result instead of ending the process.
  func holdSignals() throws -> Cancellation {
    try interruption.hold()
    return interruption.cancellation
  }

  /// `--timeout`, if it was given.
  func timeout() throws -> Duration? {
    try invocation.duration(.timeout, within: Settings.timeoutRange)
  }

  func locations() throws -> Locations {
    guard invocation.has(.system) else {
      guard !invocation.has(.user) else {
        throw KeyGateError(
          .usage, "--user needs --system.", hint: "Add --system, or leave --user out.")
      }
      return try .user()
    }
    return .system(try systemAccount(named: invocation.value(.user)))
  }

  func requireRoot() throws {
    guard geteuid() == 0 else {
      throw KeyGateError(
        .needsRoot, "Only root can manage the system's keys.", hint: "Run this with sudo.")
    }
  }

  /// `name`, else whoever called sudo, else root.
  func systemAccount(named name: String?) throws -> Account {
    try requireRoot()
    let name = name ?? variable("SUDO_USER") ?? "root"
    guard let account = Account(named: name) else {
      throw KeyGateError(
        .notFound, "There is no user named \(name.quoted).", hint: "Check the spelling.")
    }
    return account
  }

  func gate() throws -> Gate {
    try Gate(locations()).limitingWaits(by: interruption.cancellation, timeout: timeout())
  }

  /// The request that the flags and settings describe, unless `policy` overrides them.
  func request(_ reason: String, on gate: Gate, policy: Policy? = nil) throws -> Request {
    var request = Request(
      policy: try policy ?? invocation.policy() ?? gate.settings.policy,
      reason: invocation.value(.reason).flatMap { $0.trimmed.isEmpty ? nil : $0 } ?? reason,
      timeout: try timeout() ?? gate.settings.timeout)
    request.patience = invocation.has(.wait) ? .forEverything : terminal == nil ? .none : .forKey
    request.retriesPIN = terminal != nil
    request.yieldsWhenStopped = true
    return request
  }

  /// Runs `body`, which asks a key, and leaves the terminal tidy afterwards.
  func prompting<Value>(_ body: (Prompter, Cancellation) throws -> Value) throws -> Value {
    defer { finish() }
    let cancellation = try holdSignals()
    return try body(Prompter(terminal, cancellation), cancellation)
  }

  /// When a question that is asked now goes unanswered, if there is a timeout.
  func answerDeadline() throws -> ContinuousClock.Instant? { try timeout().map { .now + $0 } }

  /// Whether the person types "yes" on the terminal.
  func confirm(_ question: String, on terminal: Terminal) throws -> Bool {
    defer { finish() }
    return try terminal.confirm(question, by: answerDeadline(), holdSignals())
  }

  /// The file that the operand names, where `-` is stdin. It may hold secrets.
  func readOperand() throws -> SecretBytes {
    try SecretBytes(contentsOf: operand == "-" ? "/dev/stdin" : operand, timeout: timeout())
  }

  /// Clears the spinner and gives signals their own effect again.
  func finish() {
    guard interruption.isHolding else { return }
    terminal?.clearStatus()
    interruption.release()
  }
}

/// An environment variable, where an empty one counts as unset.
func variable(_ name: String) -> String? {
  getenv(name).map { String(cString: $0) }.flatMap { $0.isEmpty ? nil : $0 }
}
