import KeyGateEngine
import KeyGateModel
import KeyGateOS
import KeyGateRules
import KeyGateWire

/// Shows a request twice: to its caller, and through the display, which the caller does not control.
///
/// Both run as the user, so an answer is only ever a yes, a no or a PIN. Every error is made here.
final class RuleInteraction: Interaction {
  private let call: RuleCall
  private let connection: CallerConnection
  private let display: DisplayProcess
  private let settings: Settings
  /// Fires when either goes away. The notice's Cancel button ends the display.
  private let stops: CombinedCancellation
  /// The display has no askpass program, so it has its PINs from a person.
  private var hasPINFromDisplay = false

  init(
    _ call: RuleCall, _ connection: CallerConnection, _ display: DisplayProcess,
    _ settings: Settings
  ) throws {
    self.settings = settings
    self.call = call
    self.connection = connection
    self.display = display
    stops = try CombinedCancellation()
    try stops.include(connection.departure)
    try stops.includeHangUp(of: display.channel.socket)
  }

  private var timeout: Duration { call.seconds.map { .seconds($0) } ?? settings.timeout }
  private var asksApprover: Bool { display.hasApprover && !call.hasTerminal }
  private var isAttended: Bool { call.hasTerminal || asksApprover }
  var asksForPINAgain: Bool { isAttended || hasPINFromDisplay }

  func caller(for plan: RulePlan) -> Caller {
    var caller = Caller(
      connection.requester, policy: max(plan.rule.policy ?? settings.policy, call.policy ?? .touch),
      timeout: timeout, interaction: self,
      cancellation: stops.cancellation)
    caller.reason = call.reason
    caller.queues = call.queues || settings.queue || asksApprover
    if isAttended { caller.patience = .forKey }
    if call.waits { caller.patience = .forEverything }
    return caller
  }

  func begin(_ prompt: Prompt) {
    let chain = connection.requester.chain.joined(separator: " < ")
    tellBoth(
      .prompt(
        lines: prompt.linesInFull, caller: "\(connection.account.name), through \(chain)",
        seconds: prompt.timeout.wholeSeconds))
  }

  /// The display is asked even where no person is, so that stopping it cannot hide a request.
  func awaitConsent() throws {
    if asksApprover { try? connection.channel.send(RuleNews.awaitingApprover) }
    let limit = asksApprover ? timeout : .zero
    switch try ask(.consent(asksApprover: asksApprover), display.channel, by: .now + limit).message
    {
    case .yes: return
    case .no: throw KeyGateError.notApproved("was refused")
    default: throw KeyGateError.notApproved("was not answered")
    }
  }

  func report(_ progress: AuthenticationProgress) { tellBoth(.progress(RelayedProgress(progress))) }

  func pin(for request: PINRequest, by deadline: ContinuousClock.Instant) throws -> SecretBytes {
    let question = RuleNews.pin(
      keyName: request.keyName, triesLeft: request.triesLeft,
      seconds: (deadline - .now).wholeSeconds)
    // With no terminal, no `approve` and no dialog, the caller may still have an askpass.
    for asksDisplay in call.hasTerminal ? [false] : [true, false] {
      let answer = try ask(
        question, asksDisplay ? display.channel : connection.channel, by: deadline)
      hasPINFromDisplay = asksDisplay
      if answer.message == .yes, let pin = answer.secrets.first { return pin }
      if answer.message == .unanswered { throw KeyGateError.pinTimedOut }
      guard answer.message == .cannotAsk else { throw KeyGateError.cancelled }
    }
    throw KeyGateError(
      .pinUnavailable, "The key needs its PIN, and there is nowhere to ask for it.",
      hint: "Run this on a terminal, or keep `keygate approve` running in one. "
        + "Or install a graphical pinentry.")
  }

  /// A caller is not known to be a person, and must not be able to block a key for good.
  func confirmLastTry(for: PINRequest, by: ContinuousClock.Instant) -> Bool { false }

  private func tellBoth(_ news: RuleNews) {
    try? display.channel.send(news)
    try? connection.channel.send(news)
  }

  /// Waits a little past the deadline, so that the end that shows the question can close it.
  private func ask(_ question: RuleNews, _ channel: Channel, by deadline: ContinuousClock.Instant)
    throws -> Channel.Delivery<RuleAnswer>
  {
    do {
      try channel.send(question)
      return try channel.receive(
        RuleAnswer.self, by: deadline + DisplayProcess.patience, stops.cancellation)
    } catch { throw KeyGateError.cancelled }
  }
}
