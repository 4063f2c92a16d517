import Glibc
import KeyGate
import KeyGateOS
import KeyGateRemote
import KeyGateRules
import KeyGateWire

/// A connection to the rule service, as a caller or the display has it.
struct RuleChannel: Sendable {
  /// What the service has to say to a person while it asks.
  enum Question {
    case prompt(Prompt)
    case progress(AuthenticationProgress)
    case awaitingApprover
    case consent(asksApprover: Bool)
    case pin(PINRequest, by: ContinuousClock.Instant)
  }

  let channel: Channel
  /// Fires when the caller's own cancellation does, and when the service hangs up.
  var questionEnd: Cancellation { stops.cancellation }

  private let stops: CombinedCancellation
  private let cancellation: Cancellation

  init(_ socket: Descriptor, _ cancellation: Cancellation) throws {
    channel = try Channel(toAnyUser: socket, limits: .wide)
    self.cancellation = cancellation
    stops = try CombinedCancellation()
    try stops.include(cancellation)
    try stops.includeHangUp(of: socket)
  }

  /// Connects, and asks to run a rule. With nil, it asks for the list.
  init(asking call: RuleCall?, _ cancellation: Cancellation) throws {
    // The service would not read enough of a far larger request to say what is wrong with it.
    let words = call.map { [$0.rule] + $0.values } ?? []
    guard words.reduce(0, { $0 + $1.utf8.count + 1 }) <= 2 * Rule.valueBytesLimit else {
      throw KeyGateError.tooManyValueBytes
    }
    let socket: Descriptor
    do { socket = try ServiceSocket.rules.connect() } catch let error as SystemError {
      throw KeyGateError.noRuleService(error)
    }
    try self.init(socket, cancellation)
    var call = call
    let agent = call == nil ? nil : ForwardedAgent.connect(as: getuid())
    call?.hasAgent = agent != nil
    // A service that is full says so without reading the request.
    try? channel.send(RuleRequest(call))
    try? agent.map(channel.pass)
  }

  static func list(_ cancellation: Cancellation) throws -> RuleList {
    switch try RuleChannel(asking: nil, cancellation).receive(by: .now + .seconds(30)) {
    case .rules(let list): return list
    case .failed(let failure): throw failure
    default: throw KeyGateError.ruleServiceLost
    }
  }

  /// The next question, or nil once the command has started. A refusal is thrown as a `RelayedError`.
  func nextQuestion(whileWaiting idle: () -> Void = {}) throws -> Question? {
    while try !cancellation.wait(for: channel.socket.raw, until: .now + .milliseconds(150)) {
      idle()
    }
    switch try receive(by: nil) {
    case .approved: return nil
    case .failed(let failure): throw failure
    case .prompt(let lines, let caller, let seconds):
      return .prompt(Prompt(relaying: lines, requester: caller, timeout: .seconds(seconds)))
    case .progress(let relayed): return .progress(relayed.progress)
    case .awaitingApprover: return .awaitingApprover
    case .consent(let asksApprover): return .consent(asksApprover: asksApprover)
    case .pin(let name, let tries, let seconds):
      return .pin(PINRequest(keyName: name.escaped, triesLeft: tries), by: .now + .seconds(seconds))
    case .rules, .ended: throw KeyGateError.ruleServiceLost
    }
  }

  /// Sends the PIN that `ask` gets, or else why there is none. The service then says what follows.
  func answerPIN(_ ask: () throws -> SecretBytes) {
    do { try channel.send(RuleAnswer.yes, secrets: [ask()]) } catch {
      let error = KeyGateError(error)
      let refusal = error == .pinTimedOut ? RuleAnswer.unanswered : .no
      try? channel.send(error.code == .pinUnavailable ? .cannotAsk : refusal)
    }
  }

  /// After the last question: the command's stdin, stdout and stderr.
  func receiveStreams() throws -> (input: Descriptor, output: Descriptor, errors: Descriptor) {
    let next = { try channel.socket.receiveDescriptor(by: nil) }
    do { return (try next(), try next(), try next()) } catch { throw KeyGateError.ruleServiceLost }
  }

  /// The command's status, as `waitpid` gives it. It is not cancelled.
  func receiveEnd() throws -> Int32 {
    switch try? channel.receive(RuleNews.self, by: nil).message {
    case .ended(let status): return status
    case .failed(let failure): throw failure
    default: throw KeyGateError.ruleServiceLost
    }
  }

  private func receive(by deadline: ContinuousClock.Instant?) throws -> RuleNews {
    do {
      return try channel.receive(RuleNews.self, by: deadline, cancellation).message
    } catch is SystemError {
      throw KeyGateError.ruleServiceLost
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
        ? "Start it with `sudo systemctl enable --now keygate-rulesd.socket`."
        : "If a sandbox is in the way, use `keygate mcp`, which runs outside it.")
  }
}
