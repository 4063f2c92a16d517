import Glibc
import KeyGate
import KeyGateAdmin
import KeyGateDesktop
import KeyGateEngine
import KeyGateModel
import KeyGateOS
import KeyGateRemote

/// Shows a server's request in `keygate approve` or on the desktop, and with neither on ssh's terminal.
final class ServerPrompts: Interaction {
  private let ssh: SSHProcess
  private let desktop: DesktopPrompts
  private let isShownElsewhere: Bool
  private lazy var terminal = ssh.terminal
  private var heading: [String] = []
  private var isHeadingDue = false
  private var hasRunAskpass = false

  init(_ ssh: SSHProcess, _ hangUp: Cancellation) throws {
    self.ssh = ssh
    desktop = try DesktopPrompts(signals: hangUp)
    isShownElsewhere = desktop.approver != nil || Notice.isAvailable
  }

  /// Failures are counted in `folder`, so that no server can start the laptop's own lockout.
  func answer(_ request: ServerRequest, from host: RemoteHost, countingIn folder: String) throws
    -> LaptopReply
  {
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
      if LaptopRefusal(failure) == .failed, !isShownElsewhere { write(failure.messageWithAttempts) }
      throw failure
    }
  }

  private func caller(_ settings: Settings) -> Caller {
    var caller = Caller(
      Requester(process: ssh.id, folder: []), policy: .touch, timeout: settings.timeout,
      interaction: self, cancellation: desktop.cancellation)
    caller.queues = true
    caller.isUnattended = true
    caller.retriesPIN = desktop.approver != nil || terminal != nil
    if desktop.approver != nil { caller.patience = .forKey }
    return caller
  }

  func begin(_ prompt: Prompt) {
    heading = prompt.lines
    isHeadingDue = true
    desktop.begin(prompt)
  }

  func awaitConsent() throws { try desktop.awaitConsent() }

  func report(_ progress: AuthenticationProgress) {
    desktop.report(progress)
    if !isShownElsewhere, progress != .pin { write(progress.message) }
  }

  /// A dialog is asked only once, since a program behind it would repeat a wrong PIN.
  func pin(for request: PINRequest, by deadline: ContinuousClock.Instant) throws -> SecretBytes {
    if let approver = desktop.approver { return try approver.pin(for: request, by: deadline) }
    let question = "PIN for \(request.keyName): "
    if !hasRunAskpass {
      hasRunAskpass = true
      do {
        return try Askpass.askAny(
          question, for: heading, by: deadline, desktop.cancellation, orThrow: Self.nowhere)
      } catch let error as KeyGateError where error.code == .pinUnavailable {}
    }
    return try onTerminal { terminal in
      guard let typed = try terminal.ask(question, echo: false, by: deadline, desktop.cancellation)
      else {
        throw KeyGateError.pinTimedOut
      }
      return typed.line
    }
  }

  /// Only where no server can draw.
  func confirmLastTry(for request: PINRequest, by deadline: ContinuousClock.Instant) throws -> Bool
  {
    try desktop.approver?.confirmLastTry(for: request, by: deadline) ?? false
  }

  private static let nowhere = KeyGateError.pinUnavailable("there is no terminal")

  private func onTerminal<Value>(_ ask: (Terminal) throws -> Value) throws -> Value {
    guard let terminal else { throw Self.nowhere }
    return try ssh.paused {
      // Shown again, since the server could have drawn over it until now.
      isHeadingDue = true
      write(nil)
      return try ask(terminal)
    }
  }

  private func write(_ text: String?) {
    let lines = (isHeadingDue ? heading : []) + [text].compactMap { $0 }
    isHeadingDue = false
    for line in lines {
      if let terminal { terminal.line("keygate: \(line)") } else { Output.note(line) }
    }
  }
}
