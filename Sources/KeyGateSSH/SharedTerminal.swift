import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGatePrompts
import KeyGateProof
import KeyGateWire

/// Shows a server's request on ssh's terminal, or else on its stderr. The server can draw there
/// too, so it is the last place to be asked for a PIN, and never asks to spend a key's last tries.
final class SharedTerminal: PromptPlace {
  let kind = PlaceKind.sharedTerminal

  /// The ssh that holds the connection. It reads the terminals of all who share that.
  private let ssh: pid_t
  private let sessions: SSHSessions
  private let cancellation: Cancellation
  private lazy var terminal = sessions.seat?.terminal
  private lazy var errorStreams = sessions.errorStreams
  private var heading = Heading()

  init(of ssh: pid_t, _ sessions: SSHSessions, _ cancellation: Cancellation) {
    self.ssh = ssh
    self.sessions = sessions
    self.cancellation = cancellation
  }

  var leadsAnywhere: Bool { terminal != nil || !errorStreams.isEmpty }
  var asksForPINAgain: Bool { terminal != nil }

  func begin(_ prompt: Prompt) { heading.begin(prompt) }
  func showWaitForConsent() { show(Approver.waiting) }

  func report(_ progress: AuthenticationProgress) {
    if progress != .pin { show(progress.message) }
  }

  /// ssh is held still meanwhile. What is typed then cannot reach the server, nor can the server draw.
  func pin(for request: PINRequest, by deadline: ContinuousClock.Instant) throws -> SecretBytes? {
    guard let seat = sessions.seat, !seat.hasOtherReader else { return nil }
    let stopped = try StoppedSSH(ssh, servingOnTerminal: seat.sessions, cancellation)
    defer { stopped.resume() }
    guard try WaitLimit(timeout: .seconds(2)).retry({ ProcessStatus(of: ssh)?.isStopped == true })
    else { return nil }
    // Shown again, since the server could have drawn over it until now.
    terminal = seat.terminal
    write(heading.take(again: true))
    return try seat.terminal.askPIN(for: request, by: deadline, stopped.ending)
  }

  func show(_ text: String) { write(heading.take() + [text]) }

  private func write(_ lines: [String]) {
    for line in lines {
      terminal?.line("keygate: \(line)")
      guard terminal == nil else { continue }
      for stream in errorStreams { try? writeAll("keygate: \(line)\n", to: stream.raw) }
    }
  }
}
