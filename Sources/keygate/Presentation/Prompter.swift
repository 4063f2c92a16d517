import KeyGate
import KeyGateModel
import KeyGateOS
import Synchronization

/// Shows a request to the person: on the terminal, else on stderr and the desktop.
@CommandActor
final class Prompter: PINPrompt {
  nonisolated var asksAgain: Bool { canCorrectPIN.load(ordering: .sequentiallyConsistent) }

  private nonisolated let canCorrectPIN = Atomic(true)
  /// Takes the lines that would go to stderr, where nobody would read that.
  var showWithoutTerminal: ((String) -> Void)?
  private let terminal: Terminal?
  private let desktop: DesktopPrompts?
  private let cancellation: Cancellation
  private var limit: WaitLimit
  private var heading: [String] = []
  /// The heading waits until there is something to wait for, so an instant refusal stays short.
  private var isHeadingDue = false
  private var isCountingDown = false
  private var dialog = PINDialog()

  init(_ terminal: Terminal?, _ cancellation: Cancellation, desktop: DesktopPrompts? = nil) {
    self.terminal = terminal
    self.desktop = desktop
    self.cancellation = cancellation
    limit = WaitLimit(timeout: Settings().timeout, cancellation: cancellation)
  }

  func begin(_ prompt: Prompt) {
    dialog = PINDialog()
    isHeadingDue = true
    limit = WaitLimit(timeout: prompt.timeout, cancellation: cancellation)
    terminal?.limit = limit
    heading = prompt.lines
    desktop?.begin(prompt)
  }

  func awaitConsent() throws {
    guard let desktop, desktop.approver != nil else { return }
    noteApprover()
    try desktop.awaitConsent()
  }

  func noteApprover() { writeToStderr(Approver.waiting) }

  func report(_ progress: AuthenticationProgress) {
    if case .queued = progress, let terminal {
      // The line belongs to the request whose turn it is. The heading follows with this one's turn.
      return terminal.aside(progress.message)
    }
    if case .retrying(let problem) = progress { dialog.problem = problem }
    var countdown: String?
    if case .lockedOut(let remaining) = progress { countdown = remaining.clockText }
    let isRepeat = isCountingDown && countdown != nil
    isCountingDown = countdown != nil

    guard let terminal else {
      guard !isRepeat else { return }
      writeToStderr(progress.message)
      desktop?.report(progress)
      return
    }
    for (index, line) in takeHeading().enumerated() {
      terminal.line(line, index == 0 ? .strong : nil)
    }
    switch progress {
    case .pin: terminal.clearStatus()
    case .retrying: terminal.line(progress.message, .bad)
    case _ where isRepeat && Terminal.isDumb: break
    default: terminal.showStatus(progress.message, brief: countdown)
    }
  }

  func pin(for request: PINRequest, by deadline: ContinuousClock.Instant) throws -> SecretBytes {
    if let approver = desktop?.approver { return try approver.pin(for: request, by: deadline) }
    let prompt = "PIN for \(request.keyName): "
    guard let terminal, terminal.isInForeground else {
      defer { canCorrectPIN.store(dialog.asksAgain, ordering: .sequentiallyConsistent) }
      return try dialog.pin(
        for: request, under: heading, by: deadline, cancellation,
        orThrow: terminal == nil ? .pinUnavailable("there is no terminal") : .inBackground)
    }
    guard let typed = try terminal.ask(prompt, echo: false, by: deadline, cancellation) else {
      throw KeyGateError.pinTimedOut
    }
    return typed.line
  }

  func confirmLastTry(for request: PINRequest, by deadline: ContinuousClock.Instant) throws -> Bool
  {
    if let approver = desktop?.approver {
      return try approver.confirmLastTry(for: request, by: deadline)
    }
    let tries = counted(request.triesLeft, "PIN try", plural: "PIN tries")
    guard let terminal, terminal.isInForeground else { return false }
    return try terminal.confirm(
      "\(request.keyName) has \(tries) left. With none, it must be erased, with all that it holds.",
      by: deadline, cancellation)
  }

  private func takeHeading() -> [String] {
    defer { isHeadingDue = false }
    return isHeadingDue ? heading : []
  }

  private func writeToStderr(_ line: String) {
    let lines = takeHeading() + [line]
    if let showWithoutTerminal { return lines.forEach(showWithoutTerminal) }
    try? limit.write(lines.map { "keygate: \($0)\n" }.joined(), to: 2)
  }
}
