import Glibc
import KeyGateOS

/// This user's sessions, as logind knows them.
package struct Logind {
  /// A person's session that has not been logged out of.
  struct Session: Hashable {
    let path: String
    /// It is at this machine's screen, unlike an SSH login.
    let hasSeat: Bool
  }

  static let service = "org.freedesktop.login1"
  private static let manager = Bus.Address(
    service: service, path: "/org/freedesktop/login1", interface: "\(service).Manager")
  private static let sessionInterface = "\(service).Session"
  /// No person has logged in to these. Since systemd 256, the user's service manager has a session,
  /// which outlasts every login. A cron job's is a background one.
  private static let unattendedClasses = [
    "manager", "manager-early", "background", "background-light",
  ]

  let bus: Bus

  package init() throws { bus = try Bus(.system) }

  /// Whether this user has a session that `lockSessions` would reach.
  package func hasSessionToLock() throws -> Bool { try sessions().contains(where: \.hasSeat) }

  /// Asks each of this user's sessions at this machine to lock. logind only passes the word on, so
  /// success does not prove a lock.
  package func lockSessions() throws {
    for session in try sessions() where session.hasSeat {
      let address = Bus.Address(
        service: Self.service, path: session.path, interface: Self.sessionInterface)
      try bus.call("Lock", at: address)
    }
  }

  func sessions() throws -> Set<Session> {
    var sessions = Set<Session>()
    // Each row is the session's id, its user's id and name, its seat and its path.
    for row in try bus.call("ListSessions", at: Self.manager).first?.items.map(\.items) ?? [] {
      guard row.count == 5, row[1].unsigned == geteuid(), let path = row[4].text else { continue }
      // A session that was logged out of stays "closing" for as long as any of its programs runs.
      guard let state = try? property("State", ofSessionAt: path), state != "closing" else {
        continue
      }
      // A session at the screen is a person's, whatever class its login program gave it.
      let hasSeat = row[3].text != ""
      let kind = try? property("Class", ofSessionAt: path)
      if !hasSeat, let kind, Self.unattendedClasses.contains(kind) { continue }
      sessions.insert(Session(path: path, hasSeat: hasSeat))
    }
    return sessions
  }

  /// Suspend waits a few seconds for the result to be closed.
  func delaySleep() throws -> Descriptor? {
    let reply = try bus.call(
      "Inhibit", at: Self.manager, .text("sleep"), .text("KeyGate"),
      .text("Forget PINs and secrets"), .text("delay"))
    guard case .descriptor(let lock) = reply.first else { return nil }
    return lock
  }

  private func property(_ name: String, ofSessionAt path: String) throws -> String? {
    let properties = Bus.Address(
      service: Self.service, path: path, interface: "org.freedesktop.DBus.Properties")
    let reply = try bus.call("Get", at: properties, .text(Self.sessionInterface), .text(name))
    return reply.first?.items.first?.text
  }
}
