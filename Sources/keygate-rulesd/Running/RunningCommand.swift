import Glibc
import KeyGateOS
import KeyGateProof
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

  private let process: pid_t
  private let connection: CallerConnection
  private let endings: HeldSignals
  private let masker: Masker

  init(
    _ plan: RulePlan, with _: Proof, secrets: [String: SecretBytes], _ masker: Masker,
    for connection: CallerConnection, hasOneOutput: Bool
  ) throws {
    self.connection = connection
    self.masker = masker
    endings = try HeldSignals([SIGCHLD])
    let environment = try Self.environment(of: plan, secrets, connection.account)
    let input = try Descriptor.pipe()
    let ends = try masker.start(hiding: Array(secrets.values), connection.departure)
    // One pipe keeps the two in order. But then an error could land inside a secret, and unmask it.
    let errors = ends.ofCommand[hasOneOutput && secrets.isEmpty ? 0 : 1]
    let streams = [input.reader, ends.ofCommand[0], errors]
    for end in streams {
      // Scripts open /dev/stderr, which takes owning the pipe.
      try systemCall { fchown(end.raw, plan.account.id, gid_t.max) }
    }

    var spawn = try Spawn(
      plan.commandLine, as: plan.account, environment: environment, streams: streams)
    // A script is run by its path. Run by its descriptor, it would take /dev/fd/4 for its own name.
    if plan.program.interpreter.isEmpty { spawn.file = plan.program.file }
    do { process = try spawn.start() } catch let error as SystemError {
      throw CannotStart(plan.commandLine[0], error)
    }

    // It has started, so a caller that has just gone is for `awaitEnd` to find.
    try? connection.channel.send(PromptMessage.approved)
    for end in [input.writer] + ends.ofCaller { try? connection.channel.pass(end) }
  }

  /// Passes on the caller's signals until the command ends, or the caller goes.
  func awaitEnd() -> Ending {
    // Whatever still has its output open is about to be ended.
    defer { masker.expectCut() }
    let socket = connection.channel.socket.raw
    let departure = connection.departure.descriptor.raw
    while true {
      endings.takeAll()
      if let status = Descendants.collect(lookingFor: process) {
        masker.awaitQuiet(orOneOf: [socket, departure])
        return .ended(status)
      }
      let ready = waitForInput(on: [socket, departure, endings.descriptor.raw], for: nil)
      if ready.contains(departure) { return .abandoned }
      guard ready.contains(socket) else { continue }
      guard let signal = connection.receiveSignal() else { return .abandoned }
      masker.expectCut()
      // To the whole group, as a terminal would.
      kill(-process, signal.number)
    }
  }

  private static func environment(
    of plan: RulePlan, _ secrets: [String: SecretBytes], _ caller: Account
  ) throws -> [SecretBytes] {
    var entries = RuleVariable.entries(for: plan.account, calledBy: caller).map { SecretBytes($0) }
    for secret in plan.rule.secrets {
      let entry = SecretBytes(secret.variable + "=")
      // The opener has refused already if one was missing.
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
