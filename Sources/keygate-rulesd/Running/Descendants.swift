import CLinux
import Glibc
import KeyGateOS

/// Every process that descends from this worker. An orphan becomes the worker's own child, so none
/// gets away by forking or by starting a session.
enum Descendants {
  static let notice = Duration.seconds(2)

  /// Returns what fires when the service is stopped. The worker then ends its children first.
  static func takeCharge() throws -> Cancellation {
    let stops = try HeldSignals([SIGTERM])
    try systemCall { setsid() }
    try systemCall { keygate_adopt_orphans() }
    try systemCall { keygate_end_with_parent(SIGTERM) }
    return Cancellation(watching: stops.descriptor)
  }

  /// Collects those that have ended. Returns the status of `wanted`, if it is among them.
  static func collect(lookingFor wanted: pid_t) -> Int32? {
    var found: Int32?
    var status: Int32 = 0
    while case let child = waitpid(-1, &status, WNOHANG), child > 0 {
      if child == wanted { found = status }
    }
    return found
  }

  /// Returns when there is none left. Each has `notice` between SIGTERM and SIGKILL.
  static func endAll(but kept: Set<pid_t> = [], after notice: Duration = notice) {
    let deadline = ContinuousClock.now + notice
    var told = Set<pid_t>()
    // The children of one that has ended are this process's by the time that it can be collected.
    while case let others = living.filter({ !kept.contains($0) }), !others.isEmpty {
      for child in others where waitpid(child, nil, WNOHANG) == 0 {
        if .now >= deadline {
          send(SIGKILL, to: child)
        } else if told.insert(child).inserted {
          send(SIGTERM, to: child)
          send(SIGCONT, to: child)
        }
      }
      usleep(2000)
    }
  }

  private static var living: [pid_t] {
    namesInFolder("/proc").compactMap { pid_t($0) }.filter {
      ProcessStatus(of: $0)?.parent == getpid()
    }
  }

  /// To its group too. It keeps both numbers in use until it is collected, so this reaches no stranger.
  private static func send(_ signal: Int32, to child: pid_t) {
    let group = getpgid(child)
    kill(group > 1 && group != getpgrp() ? -group : child, signal)
  }
}
