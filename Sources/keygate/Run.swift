import Glibc
import KeyGate

/// What every command shares: its arguments, the gate and the person's terminal.
@MainActor
final class Run {
  let invocation: Invocation
  private(set) lazy var terminal = Terminal()
  private var interruption: Interruption?

  init(_ invocation: Invocation) { self.invocation = invocation }

  var operand: String { invocation.operands[0] }

  /// From the first call on, Ctrl-C and its kin cancel this instead of ending the process.
  func cancellation() throws -> Cancellation {
    if interruption == nil { interruption = try Interruption() }
    return interruption!.cancellation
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

  func gate() throws -> Gate { try Gate(locations()) }

  /// The request that the flags and settings describe, unless `policy` overrides them.
  func request(_ reason: String, on gate: Gate, policy: Policy? = nil) throws -> Request {
    var request = Request(
      policy: try policy ?? invocation.policy() ?? gate.settings.policy,
      reason: invocation.value(.reason).flatMap { $0.trimmed.isEmpty ? nil : $0 } ?? reason,
      timeout: try invocation.duration(.timeout, within: Settings.timeoutRange)
        ?? gate.settings.timeout)
    request.patience = invocation.has(.wait) ? .forEverything : terminal == nil ? .none : .forKey
    request.retriesPIN = terminal != nil
    return request
  }

  /// Runs `body`, which asks a key, and leaves the terminal tidy afterwards.
  func prompting<Value>(_ body: (Prompter, Cancellation) throws -> Value) throws -> Value {
    defer { finish() }
    let cancellation = try cancellation()
    return try body(Prompter(terminal, cancellation), cancellation)
  }

  /// Clears the spinner and gives signals their own effect again.
  func finish() {
    guard interruption != nil else { return }
    terminal?.clearStatus()
    interruption = nil
  }
}

/// An environment variable, where an empty one counts as unset.
func variable(_ name: String) -> String? {
  getenv(name).map { String(cString: $0) }.flatMap { $0.isEmpty ? nil : $0 }
}
