import KeyGate

/// Shows a request to the person: on the terminal, else on stderr and the desktop.
final class Prompter: Interaction {
  private let terminal: Terminal?
  private let cancellation: Cancellation
  /// Held back until there is something to wait for, so that an instant refusal stays short.
  private var heading: [String] = []
  private var isCountingDown = false
  private var hasRunAskpass = false

  init(_ terminal: Terminal?, _ cancellation: Cancellation) {
    (self.terminal, self.cancellation) = (terminal, cancellation)
  }

  func begin(_ request: Request) {
    hasRunAskpass = false
    let details: [(String, String?)] = [
      ("Command", request.command?.shortened(to: 1000)),
      ("Secrets", request.secrets.isEmpty ? nil : request.secrets.joined(separator: ", ")),
      ("Asked by", request.requester),
    ]
    heading =
      ([request.reason.shortened(to: 200)]
      + details.compactMap { label, text in text.map { "  \(label): \($0)" } })
      .map(\.escaped)
  }

  func report(_ progress: AuthenticationProgress) {
    let heading = self.heading
    self.heading = []
    var countdown: String?
    if case .lockedOut(let remaining) = progress { countdown = remaining.clockText }
    let isRepeat = isCountingDown && countdown != nil
    isCountingDown = countdown != nil

    guard let terminal else {
      guard !isRepeat else { return }
      for line in heading + [progress.message] { Output.note(line) }
      if !heading.isEmpty { DesktopNotice.show(heading + [progress.message], cancellation) }
      return
    }
    for (index, line) in heading.enumerated() { terminal.line(line, index == 0 ? .strong : nil) }
    switch progress {
    case .pin: terminal.clearStatus()
    case .retrying: terminal.line(progress.message, .bad)
    case _ where isRepeat && Terminal.isDumb: break
    default: terminal.showStatus(progress.message, brief: countdown)
    }
  }

  func tick() { terminal?.spin() }

  func pin(for request: PINRequest, by deadline: ContinuousClock.Instant) throws -> SecretBytes {
    let prompt = "PIN for \(request.keyName): "
    guard let terminal else { return try askpass(prompt, by: deadline) }
    guard let typed = try terminal.ask(prompt, echo: false, by: deadline, cancellation) else {
      throw KeyGateError.pinTimedOut
    }
    return typed.line
  }

  func confirmLastTry(for request: PINRequest, by deadline: ContinuousClock.Instant) throws -> Bool
  {
    let tries = counted(request.triesLeft, "PIN try", plural: "PIN tries")
    return try terminal?.confirm(
      "\(request.keyName) has \(tries) left. With none, it must be erased, with all that it holds.",
      by: deadline, cancellation) ?? false
  }

  private func askpass(
    _ prompt: String, by deadline: ContinuousClock.Instant
  ) throws -> SecretBytes {
    func unavailable(_ cause: String) -> KeyGateError {
      KeyGateError(
        .pinUnavailable, "The key needs its PIN, but \(cause).",
        hint:
          "Run this on a terminal, or set KEYGATE_ASKPASS to a program that asks, such as ssh-askpass."
      )
    }
    guard let name = variable("KEYGATE_ASKPASS") else { throw unavailable("there is no terminal") }
    guard !hasRunAskpass else { throw unavailable("it was asked for once already") }
    hasRunAskpass = true
    do {
      let path = String(decoding: try ProgramSearch.resolve(Array(name.utf8)), as: UTF8.self)
      var process = Subprocess([path, prompt])
      process.deadline = deadline
      let result = try process.run(cancellation: cancellation)
      guard result.succeeded else { throw KeyGateError.cancelled }
      result.output.removeLineEnding()
      return result.output
    } catch let error as SystemError {
      throw .now >= deadline
        ? KeyGateError.pinTimedOut : unavailable("\(name.quoted) failed: \(error.text)")
    }
  }
}
