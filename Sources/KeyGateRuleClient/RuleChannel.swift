import Glibc
import KeyGateOS
import KeyGatePrompts
import KeyGateProof
import KeyGateRemote
import KeyGateRules
import KeyGateWire

/// A connection to the rule service, as a caller or the display has it.
package struct RuleChannel: Sendable {
  package let channel: Channel
  /// Fires when the caller's own cancellation does, and when the service hangs up.
  package var questionEnd: Cancellation { stops.cancellation }

  private let stops: CombinedCancellation
  private let cancellation: Cancellation

  package init(_ socket: Descriptor, _ cancellation: Cancellation) throws {
    channel = try Channel(toAnyUser: socket, limits: .wide)
    self.cancellation = cancellation
    stops = try CombinedCancellation()
    try stops.include(cancellation)
    try stops.includeHangUp(of: socket)
  }

  /// Connects, and asks to run a rule.
  package init(asking call: RuleCall, _ cancellation: Cancellation) throws {
    // The service would not read enough of a far larger request to say what is wrong with it.
    let size = ([call.rule] + call.values).reduce(0) { $0 + $1.utf8.count + 1 }
    guard size <= 2 * Rule.valueBytesLimit else { throw KeyGateError.tooManyValueBytes }
    guard let socket = try Self.connect(cancellation) else {
      throw KeyGateError(
        .notFound, "There is no rule named \(call.rule.quoted).",
        hint: "This machine has no rules yet. Root keeps them in \(RuleFolder.path).")
    }
    try self.init(socket, cancellation)
    var call = call
    let agent = ForwardedAgent.connect(as: getuid())
    call.hasAgent = agent != nil
    // A service that is full says so without reading the request.
    try? channel.send(RuleRequest(call))
    try? agent.map(channel.pass)
  }

  /// Nil if there is no rule, since the service then does not listen. A rule that root has only
  /// just written gets a moment to bring it up.
  package static func connect(_ cancellation: Cancellation) throws -> Descriptor? {
    let deadline = ContinuousClock.now + .seconds(2)
    while true {
      do { return try ServiceSocket.rules.connect() } catch let error as SystemError {
        let isDown = [ENOENT, ECONNREFUSED].contains(error.code)
        let mayHaveRules =
          RuleFolder.hasRules || (access(RuleFolder.path, R_OK) != 0 && errno == EACCES)
        if isDown, !mayHaveRules { return nil }
        guard isDown, .now < deadline else { throw KeyGateError.noRuleService(error) }
        try cancellation.sleep(for: .milliseconds(20))
      }
    }
  }

  package static func list(_ cancellation: Cancellation) throws -> RuleList {
    switch try reply(to: RuleRequest(nil), cancellation) {
    case .rules(let list): return list
    case nil: return RuleList()
    default: throw KeyGateError.ruleServiceLost
    }
  }

  /// Throws if a child of the service fails its check. False if the service makes none.
  package static func checkSandbox(_ cancellation: Cancellation) throws -> Bool {
    var request = RuleRequest(nil)
    request.checksSandbox = true
    return if case .sandboxWorks = try reply(to: request, cancellation) { true } else { false }
  }

  private static func reply(to request: RuleRequest, _ cancellation: Cancellation) throws
    -> RuleReply?
  {
    guard let socket = try connect(cancellation) else { return nil }
    let channel = try Channel(toAnyUser: socket, limits: .wide)
    try? channel.send(request)
    let reply = try whileConnected {
      try channel.receive(RuleReply.self, by: .now + .seconds(30), cancellation).message
    }
    if case .failed(let failure) = reply { throw failure }
    return reply
  }

  /// Shows the request until the command has started. A refusal is thrown as a `RelayedError`.
  package func show(
    through prompter: Prompter, beforeConsent: @escaping (_ asksApprover: Bool) -> Void = { _ in },
    whileWaiting idle: () -> Void = {}
  ) throws {
    var prompts = RelayedPrompts(from: channel, to: prompter)
    prompts.beforeConsent = beforeConsent
    try Self.whileConnected { try prompts.follow(cancellation, whileWaiting: idle) }
  }

  private static func whileConnected<Value>(_ body: () throws -> Value) throws -> Value {
    do { return try body() } catch is SystemError { throw KeyGateError.ruleServiceLost }
  }

  /// After the last question: the command's stdin, stdout and stderr.
  package func receiveStreams() throws -> (
    input: Descriptor, output: Descriptor, errors: Descriptor
  ) {
    let next = { try channel.socket.receiveDescriptor(by: nil) }
    do { return (try next(), try next(), try next()) } catch { throw KeyGateError.ruleServiceLost }
  }

  /// The command's status, as `waitpid` gives it. It is not cancelled.
  package func receiveEnd() throws -> Int32 {
    switch try? channel.receive(RuleReply.self, by: nil).message {
    case .ended(let status): return status
    case .failed(let failure): throw failure
    default: throw KeyGateError.ruleServiceLost
    }
  }
}

extension KeyGateError {
  fileprivate static let ruleServiceLost = Self(
    .serviceUnavailable, "The rule service stopped answering.",
    hint: "`sudo keygate log --system` shows whether the command ran, and "
      + "`journalctl -u keygate-rulesd` may show why.")

  fileprivate static func noRuleService(_ cause: SystemError) -> Self {
    Self(
      .serviceUnavailable,
      "The rule service cannot be reached at \(ServiceSocket.rules.path): \(cause.text).",
      hint: [ENOENT, ECONNREFUSED].contains(cause.code)
        ? "Start it with `sudo systemctl enable --now keygate-rulesd.path`."
        : "If a sandbox is in the way, use `keygate mcp`, which runs outside it.")
  }
}
