import KeyGate
import KeyGateModel
import KeyGateOS
import KeyGateWire

/// One request on the terminal of `keygate approve`. Its texts are another program's, so each is
/// escaped here, and who asked comes from the kernel.
@CommandActor
struct ShownRequest {
  private let channel: Channel
  private let terminal: Terminal
  /// Fires on a signal, and when the requester goes.
  private let stops: CombinedCancellation
  private let signals: Cancellation

  init(from channel: Channel, on terminal: Terminal, signals: Cancellation) throws {
    self.channel = channel
    self.terminal = terminal
    self.signals = signals
    stops = try CombinedCancellation()
    try stops.include(signals)
    try stops.includeHangUp(of: channel.socket)
  }

  func serve() throws {
    // A request first connects only to see whether anyone listens.
    guard let first = try? channel.receive(ApproveRequest.self, by: .now + .seconds(2), signals)
    else { return }
    do {
      switch first.message {
      case .ask(let lines, let seconds) where !stops.cancellation.isCancelled:
        show(lines)
        guard try ask(by: Self.deadline(seconds)) else { return }
      case .show(let lines): show(lines)
      default: return
      }
      while try follow(channel.receive(ApproveRequest.self, by: nil, signals).message) {}
    } catch {
      let isWithdrawn = error is SystemError || error is CancellationError
      terminal.line(isWithdrawn ? "The request was withdrawn." : KeyGateError(error).message, .bad)
      channel.hangUp()
      // An answer that was meant for this request must not land on the next.
      try? signals.sleep(for: .milliseconds(1500))
    }
  }

  private func show(_ lines: [String]) {
    let summary = (lines.first ?? "").escaped
    terminal.ring()
    terminal.line("\n\(Output.timestamp(Moment.now().wall)) \(summary)", .strong)
    // The indent keeps any line from passing for one of this program's own.
    for line in lines.dropFirst() { terminal.line("  " + line.trimmed.escaped) }
    terminal.line("  Asked by: " + ProcessStatus.chain(from: channel.peer).joined(separator: " < "))
    // A long request could scroll its own heading away, and draw another.
    if lines.joined().utf8.count > 500 {
      terminal.line("That long request is: " + summary, .strong)
    }
  }

  private func ask(by deadline: ContinuousClock.Instant) throws -> Bool {
    let typed = try terminal.ask("Allow this? [y/N] ", echo: true, by: deadline, stops.cancellation)
    guard let word = typed?.line.unprotectedText.trimmed.lowercased() else {
      try channel.send(ApproveAnswer.unanswered)
      throw KeyGateError(
        .notApproved, "No answer came in time, so it was refused.", hint: "Have it asked again.")
    }
    let isAllowed = ["y", "yes"].contains(word)
    try channel.send(isAllowed ? ApproveAnswer.yes : .no)
    if !isAllowed { terminal.line("Refused.", .bad) }
    return isAllowed
  }

  /// Returns false once the request has ended.
  private func follow(_ news: ApproveRequest) throws -> Bool {
    let prompter = Prompter(terminal, stops.cancellation)
    switch news {
    case .ask, .show: throw KeyGateError.cancelled
    case .step(let text): terminal.line(text.escaped, .strong)
    case .progress(let text): terminal.line(text.escaped, .waiting)
    case .problem(let text): terminal.line(text.escaped, .bad)
    case .pin(let name, let tries, let seconds):
      let request = PINRequest(keyName: name.escaped, triesLeft: tries)
      let pin = try prompter.pin(for: request, by: Self.deadline(seconds))
      try channel.send(ApproveAnswer.yes, secrets: [pin])
    case .confirmLastTry(let name, let tries, let seconds):
      let request = PINRequest(keyName: name.escaped, triesLeft: tries)
      let agrees = try prompter.confirmLastTry(for: request, by: Self.deadline(seconds))
      try channel.send(agrees ? ApproveAnswer.yes : .no)
    case .ended(let failure):
      terminal.line(failure?.escaped ?? "Approved.", failure == nil ? .good : .bad)
      return false
    }
    return true
  }

  private static func deadline(_ seconds: Int) -> ContinuousClock.Instant {
    .now + min(.seconds(max(seconds, 0)), Settings.timeoutRange.upperBound)
  }
}
