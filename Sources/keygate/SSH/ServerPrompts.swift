import Glibc
import KeyGate
import KeyGateAdmin
import KeyGateDesktop
import KeyGateEngine
import KeyGateModel
import KeyGateOS
import KeyGateRemote

/// Shows a server's request on ssh's terminal, and in `keygate approve` and on the desktop if it can.
final class ServerPrompts: Interaction {
  /// The ssh that holds the connection. It reads the terminals of all who share that.
  private let ssh: pid_t
  private let sessions: SSHSessions
  private let desktop: DesktopPrompts
  private lazy var terminal = sessions.seat?.terminal
  private lazy var errorStreams = sessions.errorStreams
  private var heading: [String] = []
  private var isHeadingDue = false
  private var dialog = PINDialog()
  private var hasDialogFailed = false

  init(from ssh: pid_t, _ sessions: SSHSessions, _ hangUp: Cancellation) throws {
    self.sessions = sessions
    self.ssh = ssh
    desktop = try DesktopPrompts(signals: hangUp)
  }

  /// Failures are counted in `folder`, so that no server can start the laptop's own lockout.
  func answer(_ request: ServerRequest, from host: RemoteHost, countingIn folder: String) throws
    -> LaptopReply
  {
    guard terminal != nil || !errorStreams.isEmpty || desktop.approver != nil || Notice.isAvailable
    else {
      throw LaptopRefusal.unseen
    }
    do {
      var locations = try Locations.user()
      let settings = try Settings(at: locations)
      let own = try Engine(locations, settings: settings).attempts.status()
      guard !own.isLockedOut else { throw KeyGateError.lockedOut(own) }
      locations.attempts = folder
      let engine = Engine(locations, settings: settings, cancellation: desktop.cancellation)
      let reply = try ServerAnswers(engine, from: host).reply(to: request, for: caller(settings))
      desktop.end(failure: nil)
      return reply
    } catch {
      let failure = KeyGateError(error)
      desktop.end(failure: failure)
      // The server words every other failure itself.
      if LaptopRefusal(failure) == .failed { write(failure.messageWithAttempts) }
      throw failure
    }
  }

  private func caller(_ settings: Settings) -> Caller {
    var caller = Caller(
      Requester(process: ssh, folder: []), policy: .touch, timeout: settings.timeout,
      interaction: self, cancellation: desktop.cancellation)
    caller.queues = true
    caller.isUnattended = true
    if desktop.approver != nil { caller.patience = .forKey }
    return caller
  }

  func begin(_ prompt: Prompt) {
    heading = prompt.lines
    isHeadingDue = true
    desktop.begin(prompt)
  }

  func awaitConsent() throws {
    if desktop.approver != nil { write(Approver.waiting) }
    try desktop.awaitConsent()
  }

  func report(_ progress: AuthenticationProgress) {
    desktop.report(progress)
    if case .retrying(let problem) = progress { dialog.problem = problem }
    if progress != .pin { write(progress.message) }
  }

  var asksForPINAgain: Bool { desktop.approver != nil || terminal != nil || dialog.asksAgain }

  func pin(for request: PINRequest, by deadline: ContinuousClock.Instant) throws -> SecretBytes {
    if let approver = desktop.approver { return try approver.pin(for: request, by: deadline) }
    if !hasDialogFailed {
      do {
        return try dialog.pin(
          for: request, under: heading, by: deadline, desktop.cancellation, orThrow: Self.nowhere)
      } catch let error as KeyGateError where error.code == .pinUnavailable {
        hasDialogFailed = true
      }
    }
    return try pinFromTerminal(for: request, by: deadline)
  }

  /// Only where no server can draw.
  func confirmLastTry(for request: PINRequest, by deadline: ContinuousClock.Instant) throws -> Bool
  {
    try desktop.approver?.confirmLastTry(for: request, by: deadline) ?? false
  }

  private static let nowhere = KeyGateError.pinUnavailable("there is no terminal")

  /// ssh is held still meanwhile. What is typed then cannot reach the server, nor can the server draw.
  private func pinFromTerminal(for request: PINRequest, by deadline: ContinuousClock.Instant) throws
    -> SecretBytes
  {
    guard let seat = sessions.seat, !seat.hasOtherReader else { throw Self.nowhere }
    let stopped = try StoppedSSH(ssh, servingOnTerminal: seat.sessions, desktop.cancellation)
    defer { stopped.resume() }
    guard try WaitLimit(timeout: .seconds(2)).retry({ ProcessStatus(of: ssh)?.isStopped == true })
    else {
      throw Self.nowhere
    }
    // Shown again, since the server could have drawn over it until now.
    terminal = seat.terminal
    isHeadingDue = true
    write(nil)
    let question = "PIN for \(request.keyName): "
    guard let typed = try seat.terminal.ask(question, echo: false, by: deadline, stopped.ending)
    else {
      throw KeyGateError.pinTimedOut
    }
    return typed.line
  }

  private func write(_ text: String?) {
    let lines = (isHeadingDue ? heading : []) + [text].compactMap { $0 }
    isHeadingDue = false
    for line in lines {
      terminal?.line("keygate: \(line)")
      guard terminal == nil else { continue }
      for stream in errorStreams { try? writeAll("keygate: \(line)\n", to: stream.raw) }
    }
  }
}
