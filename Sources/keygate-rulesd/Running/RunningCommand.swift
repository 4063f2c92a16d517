import Glibc
import KeyGateEngine
import KeyGateModel
import KeyGateOS
import KeyGateRules
import KeyGateWire

/// A rule's command. Its three streams are pipes that the service made, so it has nothing of the
/// caller's.
struct RunningCommand {
  /// How a run came to its end.
  enum Ending {
    /// With a status as `waitpid` gives it.
    case ended(Int32)
    case abandoned

    var text: String {
      switch self {
      case .ended(let status): waitStatusText(status)
      case .abandoned: "ended early: its caller or the service went away"
      }
    }
  }

  /// How long a child, such as a `tee`, may be silent once the command itself has ended.
  private static let lastWords = Duration.seconds(1)

  private let process: pid_t
  private let connection: CallerConnection
  private let endings: HeldSignals
  private let relay: OutputRelay

  init(
    _ plan: RulePlan, with _: Permit, secrets: [String: SecretBytes],
    for connection: CallerConnection, hasOneOutput: Bool
  ) throws {
    self.connection = connection
    endings = try HeldSignals([SIGCHLD])
    relay = try OutputRelay(hiding: Array(secrets.values))
    let input = try Descriptor.pipe()
    let output = try relay.addStream()
    let errors = try relay.addStream()
    // One pipe keeps the two in order. But then an error could land inside a secret, and unmask it.
    let errorsEnd = hasOneOutput && secrets.isEmpty ? output.commandEnd : errors.commandEnd
    for end in [input.reader, output.commandEnd, errorsEnd] {
      // Scripts open /dev/stderr, which takes owning the pipe.
      try systemCall { fchown(end.raw, plan.account.id, gid_t.max) }
    }

    let launch = Launch(
      program: plan.program.file, isScript: !plan.program.interpreter.isEmpty,
      commandLine: plan.commandLine, account: plan.account,
      environment: try Self.environment(of: plan, secrets, connection.account),
      streams: (input.reader, output.commandEnd, errorsEnd))
    do { process = try launch.start() } catch let error as SystemError {
      throw CannotStart(plan.commandLine[0], error)
    }

    // It has started, so a caller that has just gone is for `awaitEnd` to find.
    try? connection.channel.send(RuleNews.approved)
    for end in [input.writer, output.callerEnd, errors.callerEnd] {
      try? connection.channel.pass(end)
    }
  }

  /// Passes on the caller's signals until the command ends, or the caller goes.
  func awaitEnd() -> Ending {
    // Whatever still has its output open is about to be ended.
    defer { relay.expectCut() }
    let socket = connection.channel.socket.raw
    let departure = connection.departure.descriptor.raw
    while true {
      endings.takeAll()
      if let status = Children.collect(lookingFor: process) {
        awaitLastWords()
        return .ended(status)
      }
      let ready = waitForInput(on: [socket, departure, endings.descriptor.raw], for: nil)
      if ready.contains(departure) { return .abandoned }
      guard ready.contains(socket) else { continue }
      guard let signal = connection.receiveSignal() else { return .abandoned }
      relay.expectCut()
      // To the whole group, as a terminal would.
      kill(-process, signal.number)
    }
  }

  /// Waits until the caller has been given all that the command wrote.
  func finishOutput() throws {
    relay.finish()
    while !relay.hasEnded { _ = try relay.ends.awaitAnswer(connection.departure) }
  }

  /// Time that a slow caller takes does not count. A signal from the caller ends the wait.
  private func awaitLastWords() {
    let start = ContinuousClock.now
    let stops = [connection.channel.socket.raw, connection.departure.descriptor.raw]
    while !relay.hasEnded {
      let isSilent = relay.quietSince.map { .now - max($0, start) >= Self.lastWords } ?? false
      let ready = waitForInput(on: stops + [relay.ends.descriptor.raw], for: .milliseconds(50))
      if isSilent || ready.contains(where: stops.contains) { return }
      _ = relay.ends.takeAll()
    }
  }

  private static func environment(
    of plan: RulePlan, _ secrets: [String: SecretBytes], _ caller: Account
  ) throws -> [SecretBytes] {
    var entries = RuleVariable.entries(for: plan.account, calledBy: caller).map { SecretBytes($0) }
    for secret in plan.rule.secrets {
      let entry = SecretBytes(secret.variable + "=")
      // The vault has refused already if one was missing.
      entry.append(secrets[secret.name]!)
      if let flaw = entry.flawAsVariable {
        throw KeyGateError(
          .invalidInput, "The secret \(secret.name.quoted) cannot be a variable: it \(flaw).",
          hint:
            "Store it as shorter text, such as base64, with `keygate secret set \(secret.name)`.")
      }
      entries.append(entry)
    }
    return entries
  }
}
