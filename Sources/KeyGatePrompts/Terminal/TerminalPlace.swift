import KeyGateOS
import KeyGateProcess
import KeyGateProof
import KeyGateWire

/// Shows a request on the terminal that it was made on, and asks for its PIN there.
package final class TerminalPlace: PromptPlace {
  package let kind = PlaceKind.terminal
  package let asksForPINAgain = true

  private let terminal: Terminal
  private let cancellation: Cancellation
  private var heading = Heading()
  private var countdown = Countdown()

  package init(_ terminal: Terminal, _ cancellation: Cancellation) {
    self.terminal = terminal
    self.cancellation = cancellation
  }

  package func begin(_ prompt: Prompt) {
    heading.begin(prompt)
    terminal.limit = WaitLimit(timeout: prompt.timeout, cancellation: cancellation)
  }

  package func report(_ progress: AuthenticationProgress) {
    // The line belongs to the request whose turn it is. The heading follows with this one's turn.
    if case .queued = progress { return terminal.aside(progress.message) }
    if progress == .pin, variable("KEYGATE_ASKPASS") == nil { SudoTerminal.claim() }
    let isRepeat = countdown.isRepeat(progress)
    for (index, line) in heading.take().enumerated() {
      terminal.line(line, index == 0 ? .strong : nil)
    }
    switch progress {
    case .pin: terminal.clearStatus()
    case .retrying: terminal.line(progress.message, .bad)
    case _ where isRepeat && Terminal.isDumb: break
    case .lockedOut(let remaining):
      terminal.showStatus(progress.message, brief: remaining.clockText)
    default: terminal.showStatus(progress.message)
    }
  }

  package func pin(for request: PINRequest, by deadline: ContinuousClock.Instant) throws
    -> SecretBytes?
  {
    try terminal.askPIN(for: request, by: deadline, cancellation)
  }

  package func confirmLastTry(for request: PINRequest, by deadline: ContinuousClock.Instant) throws
    -> Bool
  {
    guard terminal.isInForeground else { return false }
    let tries = counted(request.triesLeft, "PIN try", plural: "PIN tries")
    return try terminal.confirm(
      "\(request.keyName) has \(tries) left. With none, it must be erased, with all that it holds.",
      by: deadline, cancellation)
  }
}

extension Terminal {
  package func askPIN(
    for request: PINRequest, by deadline: ContinuousClock.Instant, _ cancellation: Cancellation
  ) throws -> SecretBytes {
    let question = "PIN for \(request.keyName): "
    guard let typed = try ask(question, echo: false, by: deadline, cancellation) else {
      throw KeyGateError.pinTimedOut
    }
    return typed.line
  }
}
