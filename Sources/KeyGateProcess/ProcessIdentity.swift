import Glibc
import KeyGateOS

/// One process, and no later one that gets the same id.
package struct ProcessIdentity: Codable, Equatable, Sendable {
  package let id: pid_t
  private let startTime: UInt64

  package init(id: pid_t, startTime: UInt64) {
    self.id = id
    self.startTime = startTime
  }

  package init?(of id: pid_t) {
    guard let status = ProcessStatus(of: id) else { return nil }
    self.init(id: id, startTime: status.startTime)
  }

  package var isAlive: Bool {
    guard let status = ProcessStatus(of: id) else { return false }
    return status.startTime == startTime && !status.hasEnded
  }
}
