import KeyGateOS
import KeyGateProcess
import KeyGateProof
import KeyGateWire

/// One request on the terminal of `keygate approve`. Its texts are another program's, so each is
/// escaped here, and who asked comes from the kernel.
package final class ShownRequest: PromptPlace {
  package let kind = PlaceKind.terminal

  private let channel: Channel
  private let terminal: Terminal
  /// Fires on a signal, and when the requester goes.
  private let stops: CombinedCancellation
  private let signals: Cancellation
  private let typing: TerminalPlace
  /// Nil until the request has been shown.
  private var timeout: Duration?
  private var wasRefusedHere = false
  /// What ended a question before the person had answered it.
  private var interruption: (any Error)?

  package init(from channel: Channel, on terminal: Terminal, signals: Cancellation) throws {
    self.channel = channel
    self.terminal = terminal
    self.signals = signals
    stops = try CombinedCancellation()
    try stops.include(signals)
    try stops.includeHangUp(of: channel.socket)
    typing = TerminalPlace(terminal, stops.cancellation)
  }

  package func serve() {
    // A request first connects only to see whether anyone listens.
    guard (try? signals.wait(for: channel.socket.raw, until: .now + .seconds(2))) == true else {
      return
    }
    do {
      try RelayedPrompts(from: channel, to: Prompter([self])).follow(signals)
      if timeout != nil { terminal.line("Approved.", .good) }
    } catch {
      guard timeout != nil, !wasRefusedHere else { return }
      if let failure = error as? RelayedError, interruption == nil {
        return terminal.line(failure.error.messageWithAttempts, .bad)
      }
      terminal.line((interruption as? KeyGateError)?.message ?? "The request was withdrawn.", .bad)
      channel.hangUp()
      // An answer that was meant for this request must not land on the next.
      try? signals.sleep(for: .milliseconds(1500))
    }
  }

  package func begin(_ prompt: Prompt) {
    guard timeout == nil else { return terminal.line(prompt.summary, .strong) }
    timeout = prompt.timeout
    terminal.ring()
    terminal.line("\n\(timestamp(Moment.now().wall)) \(prompt.summary)", .strong)
    // The indent keeps any line from passing for one of this program's own.
    for line in prompt.details { terminal.line("  " + line.trimmed) }
    terminal.line("  Asked by: " + ProcessStatus.chain(from: channel.peer).joined(separator: " < "))
    // A long request could scroll its own heading away, and draw another.
    if prompt.lines.joined().utf8.count > 500 {
      terminal.line("That long request is: " + prompt.summary, .strong)
    }
  }

  package func awaitConsent() throws {
    guard let timeout else { throw KeyGateError.cancelled }
    let word = try asking {
      let typed = try terminal.ask(
        "Allow this? [y/N] ", echo: true, by: .now + timeout, stops.cancellation)
      guard let typed else { throw KeyGateError.unanswered }
      return typed.line.unprotectedText.trimmed.lowercased()
    }
    guard !["y", "yes"].contains(word) else { return }
    terminal.line("Refused.", .bad)
    wasRefusedHere = true
    throw KeyGateError.notApproved(wasRefused: true)
  }

  package func report(_ progress: AuthenticationProgress) {
    switch progress {
    case .pin: break
    case .retrying: terminal.line(progress.message, .bad)
    default: terminal.line(progress.message, .waiting)
    }
  }

  package func pin(for request: PINRequest, by deadline: ContinuousClock.Instant) throws
    -> SecretBytes?
  {
    try asking { try typing.pin(for: request, by: deadline) }
  }

  package func confirmLastTry(for request: PINRequest, by deadline: ContinuousClock.Instant) throws
    -> Bool
  {
    try asking { try typing.confirmLastTry(for: request, by: deadline) }
  }

  /// No question is put for a request that was not shown. One that gets no answer is noted.
  private func asking<Answer>(_ ask: () throws -> Answer) throws -> Answer {
    guard timeout != nil else { throw KeyGateError.cancelled }
    do { return try ask() } catch {
      interruption = error
      throw error
    }
  }
}

extension KeyGateError {
  fileprivate static let unanswered = Self(
    .notApproved, "No answer came in time, so it was refused.", hint: "Have it asked again.")
}
