import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGatePrompts
import KeyGateProof
import KeyGateWire

/// Shows a request on the terminal of the ssh or git that it came from, or else on its stderr.
final class SharedTerminal: PromptPlace {
  /// Who else has the terminal.
  enum Other: Equatable {
    /// A program of the person's, which only waits for its signature.
    case waitingProgram
    /// A server. It can draw there too, so this is the last place to be asked for a PIN, and never
    /// asks to spend a key's last tries. Nothing is typed there unless the ssh that reads the terminal
    /// can be stopped meanwhile.
    case server(stopping: pid_t?)
  }

  let cancellation: Cancellation
  /// The person must say yes here before the key blinks.
  var asksForYes = false

  private let other: Other
  private let sessions: SSHSessions
  private lazy var terminal = sessions.seat?.terminal
  private lazy var errorStreams = sessions.errorStreams
  private var heading = Heading()
  private var timeout = Settings().timeout

  init(with other: Other, _ sessions: SSHSessions, _ cancellation: Cancellation) {
    self.other = other
    self.sessions = sessions
    self.cancellation = cancellation
  }

  var kind: PlaceKind { other == .waitingProgram ? .terminal : .sharedTerminal }
  var leadsAnywhere: Bool { terminal != nil || !errorStreams.isEmpty }
  var asksForPINAgain: Bool { terminal != nil }

  func begin(_ prompt: Prompt) {
    heading.begin(prompt)
    timeout = prompt.timeout
  }

  func showWaitForConsent() { show(Approver.waiting) }

  func awaitConsent() throws {
    guard asksForYes else { return }
    let deadline = ContinuousClock.now + timeout
    let isAllowed = try typing { terminal, ending in
      let typed = try terminal.ask("Allow this? [y/N] ", echo: true, by: deadline, ending)
      return ["y", "yes"].contains(typed?.line.unprotectedText.trimmed.lowercased())
    }
    guard let isAllowed else { throw KeyGateError.nowhereToConfirm(advice) }
    guard isAllowed else { throw KeyGateError.notConfirmed }
  }

  func report(_ progress: AuthenticationProgress) {
    // The terminal may show the question of the request whose turn it is.
    if case .queued = progress, let terminal {
      return terminal.aside("keygate: \(progress.message)")
    }
    if progress != .pin { show(progress.message) }
  }

  func pin(for request: PINRequest, by deadline: ContinuousClock.Instant) throws -> SecretBytes? {
    if sessions.seat != nil, seatForTyping == nil {
      throw KeyGateError.terminalHasOtherReader(advice)
    }
    return try typing { try $0.askPIN(for: request, by: deadline, $1) }
  }

  func confirmLastTry(for request: PINRequest, by deadline: ContinuousClock.Instant) throws -> Bool
  {
    guard other == .waitingProgram else { return false }
    return try typing { try TerminalPlace($0, $1).confirmLastTry(for: request, by: deadline) }
      == true
  }

  /// ssh itself says only that the agent refused.
  func show(failure: KeyGateError) {
    write(heading.take() + ["error: \(failure.messageWithAttempts)", "hint: \(failure.hint)"])
  }

  /// For a question that cannot be asked here.
  private var advice: String {
    let first = "Keep `keygate approve` running in another terminal"
    return first + (other == .server(stopping: nil) ? ", or connect with `keygate ssh -A`." : ".")
  }

  private var seatForTyping: Seat? {
    guard let seat = sessions.seat else { return nil }
    switch other {
    case .waitingProgram: return seat.isBeingRead ? nil : seat
    case .server(let ssh): return ssh == nil || seat.mayHaveOtherReader ? nil : seat
    }
  }

  /// Has the person type an answer that no other program gets. Nil where that cannot be done.
  private func typing<Answer>(_ ask: (Terminal, Cancellation) throws -> Answer) throws -> Answer? {
    guard let seat = seatForTyping else { return nil }
    terminal = seat.terminal
    guard case .server(let ssh?) = other else {
      write(heading.take())
      do { return try ask(seat.terminal, cancellation) } catch let error as KeyGateError {
        // Ctrl-C ended only the line, so that the terminal is as it was before the shell gets it.
        if error == .cancelled { seat.interruptJob() }
        throw error
      }
    }
    // While ssh is held still, what is typed cannot reach the server, nor can the server draw.
    let stopped = try StoppedSSH(ssh, servingOnTerminal: seat.sessions, cancellation)
    defer { stopped.resume() }
    guard try WaitLimit(timeout: .seconds(2)).retry({ ProcessStatus(of: ssh)?.isStopped == true })
    else { return nil }
    // Shown again, since the server could have drawn over it until now.
    write(heading.take(again: true))
    return try ask(seat.terminal, stopped.ending)
  }

  private func show(_ text: String) { write(heading.take() + [text]) }

  private func write(_ lines: [String]) {
    let limit = WaitLimit(timeout: .seconds(1), cancellation: cancellation)
    for line in lines {
      terminal?.line("keygate: \(line)")
      guard terminal == nil else { continue }
      for stream in errorStreams { try? limit.write("keygate: \(line)\n", to: stream.raw) }
    }
  }
}

extension KeyGateError {
  fileprivate static let notConfirmed = Self(
    .notApproved, "The request was not allowed.",
    hint: "If it is wanted, run it again and answer `y`.", cause: .refusedByPerson)

  fileprivate static func nowhereToConfirm(_ advice: String) -> Self {
    Self(
      .notAllowed,
      "That SSH key was added with `ssh-add -c`, and there is no terminal that is free to confirm on.",
      hint: advice)
  }

  fileprivate static func terminalHasOtherReader(_ advice: String) -> Self {
    Self(
      .pinUnavailable, "The key needs its PIN, but another program reads this terminal.",
      hint: "\(advice) On a desktop, a graphical pinentry would ask instead.")
  }
}
