import Glibc
import KeyGateKeys
import KeyGateOS
import KeyGatePrompts
import KeyGateProof
import KeyGateStore

/// Puts the requests of one server to the person. They are paced, never use a remembered PIN, and
/// cannot start the person's own lockout.
struct ForwardedRequests {
  /// The ssh that holds the connection to that server.
  let ssh: pid_t
  let sessions: SSHSessions
  /// Where that connection's pace and failed attempts are kept.
  let folder: String
  let hangUp: Cancellation
  let showsFailure: (any Error) -> Bool

  func ask<Reply>(_ work: (Turn) throws -> Reply) throws -> Reply {
    try RequestPace(in: folder).pacing(hangUp) {
      let desktop = try DesktopPrompts(signals: hangUp)
      let terminal = SharedTerminal(with: .server(through: ssh), sessions, desktop.cancellation)
      do {
        var turn = Turn(
          for: Requester(process: ssh, folder: []), on: try engine(desktop.cancellation), terminal,
          desktop)
        turn.caller.isUnattended = true
        let reply = try work(turn)
        desktop.end(failure: nil)
        return reply
      } catch {
        desktop.end(failure: KeyGateError(error))
        if showsFailure(error) { terminal.show(failure: KeyGateError(error)) }
        throw error
      }
    }
  }

  private func engine(_ cancellation: Cancellation) throws -> Engine {
    var locations = try Locations.user()
    let settings = try Settings(at: locations)
    let own = try Store(locations, settings: settings).attempts.status()
    guard !own.isLockedOut else { throw KeyGateError.lockedOut(own) }
    locations.attempts = folder
    return Engine(locations, settings: settings, cancellation: cancellation)
  }
}
