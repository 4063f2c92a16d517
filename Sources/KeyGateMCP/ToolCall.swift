import Glibc
import KeyGateOS
import KeyGatePrompts
import KeyGateProof
import KeyGateRuleClient
import KeyGateRules
import KeyGateWire

/// One `tools/call`, on a thread of its own, from its request to its result.
final class ToolCall {
  /// Clients give up on a call that says nothing.
  private static let heartbeat = Duration.seconds(5)

  private let progressToken: JSONValue?
  private let cancellation: Cancellation
  private let reword: (KeyGateError) -> KeyGateError
  private var progress: (count: Int128, message: String, time: ContinuousClock.Instant) =
    (0, "Asking the rule service.", .now)

  init(
    progressToken: JSONValue?, _ cancellation: Cancellation,
    rewording reword: @escaping (KeyGateError) -> KeyGateError
  ) {
    self.reword = reword
    self.progressToken = progressToken
    self.cancellation = cancellation
  }

  /// `call` names the rule, and has no values yet.
  func result(of call: RuleCall, arguments: JSONValue?) throws(RPCError)
    -> [String: JSONValue]
  {
    var hasStarted = false
    do {
      let list = try RuleChannel.list(cancellation)
      let entry = list.rules.first { $0.name == call.rule }
      guard entry != nil || list.faulty.contains(call.rule) else {
        throw RPCError(.invalidParameters, "There is no tool named \(call.rule.quoted).")
      }
      var call = call
      // The service says what is wrong with a faulty rule.
      call.values = try entry?.values(from: arguments) ?? []
      let service = try RuleChannel(asking: call, cancellation)
      try service.show(
        through: Prompter([self, PINDialog(service.questionEnd)]), whileWaiting: repeatProgress)
      hasStarted = true
      return try outcome(of: service)
    } catch let error as RPCError {
      throw error
    } catch {
      return Self.content(refusal(KeyGateError(error), hasStarted: hasStarted), isError: true)
    }
  }

  private func outcome(of service: RuleChannel) throws -> [String: JSONValue] {
    // Its stdin is closed at once.
    let streams = try { [$0.output, $0.errors] }(service.receiveStreams())
    defer { withExtendedLifetime(streams) {} }
    report("Approved. The command is running.")
    var outputs = [BoundedOutput(), BoundedOutput()]
    var open = streams.map(\.raw)
    var piece = [UInt8](repeating: 0, count: 65536)
    while open != [-1, -1] {
      let ready = waitForInput(on: open + [cancellation.descriptor.raw], for: .seconds(1))
      try cancellation.check()
      repeatProgress()
      for index in open.indices where ready.contains(open[index]) {
        let count = try systemCall { read(open[index], &piece, piece.count) }
        outputs[index].append(piece[..<count])
        if count == 0 { open[index] = -1 }
      }
    }
    // A command can close its output and stay.
    while try !cancellation.wait(for: service.channel.socket.raw, until: .now + .seconds(1)) {
      repeatProgress()
    }
    let status = try service.receiveEnd()
    let sections = zip(["stdout", "stderr"], outputs.map(\.text)).filter { !$1.isEmpty }
    let text =
      ["The command ended with \(waitStatusText(status))."] + sections.map { "\($0):\n\($1)" }
    return Self.content(text.joined(separator: "\n\n"), isError: status != 0)
  }

  private func repeatProgress() {
    if .now - progress.time >= Self.heartbeat { report(progress.message) }
  }

  private func report(_ message: String) {
    progress = (progress.count + 1, message, .now)
    guard let progressToken, !cancellation.isCancelled else { return }
    RPCOutput.notify(
      "notifications/progress",
      [
        "progressToken": progressToken, "progress": .integer(progress.count),
        "message": .text(message),
      ])
  }

  private func refusal(_ error: KeyGateError, hasStarted: Bool) -> String {
    let start =
      hasStarted ? "The command started, but its end is not known." : "Refused, and nothing ran."
    let cause = "\(start) \(error.messageWithAttempts) (\(error.code.rawValue))"
    guard ![.usage, .notAllowed].contains(error.code) else {
      return
        "\(cause) \(error.hint)\nDo not retry this call, and do not look for a way around the rule."
    }
    return "\(cause)\nDo not retry, and do not look for another way to do it. "
      + "Stop, and tell the user this: \(reword(error).hint)"
  }

  private static func content(_ text: String, isError: Bool) -> [String: JSONValue] {
    let item = JSONValue.object(["type": .text("text"), "text": .text(text)])
    return ["content": .array([item]), "isError": .boolean(isError)]
  }
}

// The client is told what the call waits for. The person sees the request itself on the desktop.
extension ToolCall: PromptPlace {
  var kind: PlaceKind { .output }
  func begin(_: Prompt) {}
  func report(_ progress: AuthenticationProgress) { report(progress.message) }
  func showWaitForConsent() { report(Approver.waiting) }
}
