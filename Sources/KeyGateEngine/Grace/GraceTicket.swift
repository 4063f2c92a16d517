import Glibc
import KeyGateModel
import KeyGateOS

/// The terminal session that a grace window serves, as the kernel reports it.
struct SessionBinding: Codable, Equatable {
  let user: uid_t
  let session: pid_t
  let terminal: Int
  /// The session's leader, or with no terminal the program that asks.
  let anchor: pid_t
  /// Process ids get reused. Start times do not.
  let anchorStart: UInt64

  static func current(for requester: pid_t) -> SessionBinding? {
    guard let process = ProcessStatus(of: getpid()) else { return nil }
    let anchor = process.terminal != 0 ? process.session : requester
    // Every orphan has init for a parent, unless init is this session's own shell.
    guard process.terminal != 0 || anchor > 1 || process.session == anchor,
      let start = ProcessStatus(of: anchor)?.startTime
    else { return nil }
    return SessionBinding(
      user: geteuid(), session: process.session, terminal: process.terminal, anchor: anchor,
      anchorStart: start)
  }
}

/// A remembered approval. Any doubt about one means that there is none.
struct GraceTicket: StoredDocument {
  static let currentVersion = 1
  var version = currentVersion
  let binding: SessionBinding
  let opened: Moment
  let seconds: Double
  /// A window that the `grace` setting opened shrinks when the setting does.
  let isFromSetting: Bool
  let key: String
  let plug: String
  let strength: Policy
  let epoch: Int

  var isSound: Bool { seconds <= Settings.graceRange.upperBound.seconds }

  /// Both clocks must agree that the window is open: neither suspend nor a reset clock extends it.
  func timeLeft(at now: Moment, under settings: Settings) -> Duration? {
    let length = isFromSetting ? min(seconds, settings.grace.seconds) : seconds
    let ages = [now.uptime - opened.uptime, now.wall - opened.wall]
    guard opened.isInSameBoot(as: now), ages.allSatisfy({ $0 >= 0 && $0 < length }) else {
      return nil
    }
    return .seconds(length - ages.max()!)
  }
}
