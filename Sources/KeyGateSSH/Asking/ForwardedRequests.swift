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
  /// Whether `keygate ssh` runs it. A shell would take a stopped ssh's terminal, and so a typed PIN.
  let canBeStopped: Bool
  let sessions: SSHSessions
  /// Where that connection's pace and failed attempts are kept.
  let folder: String
  let hangUp: Cancellation
  let showsFailure: (any Error) -> Bool

  func ask<Reply>(_ work: (Turn) throws -> Reply) throws -> Reply {
    let desktop = try DesktopPrompts(signals: hangUp)
    let terminal = SharedTerminal(
      with: .server(stopping: canBeStopped ? ssh : nil), sessions, desktop.cancellation)
    do {
      let reply = try RequestPace(in: folder).pacing(hangUp) {
        var turn = Turn(
          for: Requester(process: ssh, folder: []), on: try engine(desktop.cancellation), terminal,
          desktop)
        turn.caller.isUnattended = true
        return try work(turn)
      }
      desktop.end(failure: nil)
      return reply
    } catch {
      desktop.end(failure: KeyGateError(error))
      if showsFailure(error) { terminal.show(failure: KeyGateError(error)) }
      throw error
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
