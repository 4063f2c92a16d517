import Glibc
import Synchronization

/// Limits the lines that one unprivileged user can put in syslog with no key, directly or through a
/// setuid program. Journals drop or rotate lines under a flood, and approvals would go with them.
final class RefusalThrottle: Sendable {
  static let linesPerMinute = 20

  private let minute = Mutex((start: ContinuousClock.now, counts: [uid_t: Int]()))

  /// The line to log in place of `line`, if any.
  func admit(_ line: String, from user: uid_t) -> String? {
    guard user != 0 else { return line }
    let count = minute.withLock { minute in
      if .now - minute.start > .seconds(60) { minute = (.now, [:]) }
      minute.counts[user, default: 0] += 1
      return minute.counts[user, default: 0]
    }
    if count <= Self.linesPerMinute { return line }
    return count == Self.linesPerMinute + 1
      ? "further refusals for uid=\(user) go unlogged for up to a minute" : nil
  }
}
