import Glibc
import KeyGateOS
import KeyGateProcess

/// The processes that a remembered approval serves, as the kernel reports them: a terminal's
/// session, or with no terminal a program and all its descendants.
package struct SessionBinding: Codable, Equatable, Sendable {
  let user: uid_t
  let session: pid_t
  let terminal: Int
  /// The session's leader, or with no terminal the program that asks.
  package let anchor: pid_t
  /// Process ids get reused. Start times do not.
  let anchorStart: UInt64

  static func current(for requester: pid_t) -> SessionBinding? {
    guard let process = ProcessStatus(of: getpid()) else { return nil }
    let anchor = process.terminal != 0 ? process.session : requester
    guard let status = ProcessStatus(of: anchor) else { return nil }
    // Every orphan has init or the user's systemd for a parent, unless init is this session's shell.
    let adoptsOrphans = anchor == 1 || status.name == "systemd"
    guard !adoptsOrphans || process.session == anchor else { return nil }
    return SessionBinding(
      user: geteuid(), session: process.session, terminal: process.terminal, anchor: anchor,
      anchorStart: status.startTime)
  }

  /// This process and its descendants, with or without a terminal.
  static var thisProcess: SessionBinding? {
    ProcessStatus(of: getpid()).map {
      SessionBinding(
        user: geteuid(), session: $0.session, terminal: 0, anchor: getpid(),
        anchorStart: $0.startTime)
    }
  }

  /// Whether the process that it is tied to is still there.
  var isAlive: Bool {
    user == geteuid() && ProcessIdentity(id: anchor, startTime: anchorStart).isAlive
  }

  func covers(_ process: pid_t) -> Bool {
    guard isAlive, let status = ProcessStatus(of: process) else { return false }
    if terminal != 0 { return status.session == session && status.terminal == terminal }
    // Every process descends from init.
    if anchor == 1 { return status.session == session }
    return ProcessStatus.descends(process, from: anchor)
  }
}
