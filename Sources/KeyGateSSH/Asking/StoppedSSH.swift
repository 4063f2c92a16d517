import Glibc
import KeyGateOS
import KeyGateProcess

/// An ssh that is stopped while a PIN is typed on its terminal. It cannot then see a signal or the
/// end of its connection, so this looks out for those in its place.
struct StoppedSSH {
  private static let interval = Duration.milliseconds(100)

  /// Fires when ssh would have ended, and when the request is cancelled.
  var ending: Cancellation { causes.cancellation }

  private let ssh: pid_t
  private let causes: CombinedCancellation
  /// The watcher sets it, and setting it also ends the watcher.
  private let end: Cancellation
  private let watcher: WorkerThread

  /// `sessions` use the connection on that terminal. They are `ssh` itself, unless it is shared.
  init(_ ssh: pid_t, servingOnTerminal sessions: [pid_t], _ request: Cancellation) throws {
    self.ssh = ssh
    end = try Cancellation()
    causes = try CombinedCancellation()
    try causes.include(request)
    try causes.include(end)
    // With ProxyJump or ProxyCommand, a child holds the connection.
    let proxies = SSHSessions.processes().filter { $0.status.parent == ssh }.map(\.id)
    let connection = proxies.isEmpty ? Self.connection(of: ssh) : nil
    watcher = try WorkerThread { [end] in
      while (try? end.sleep(for: Self.interval)) != nil {
        let hasEnded = (proxies + sessions).contains { ProcessStatus(of: $0)?.hasEnded != false }
        let hasDropped = connection.map { !Self.establishedSockets(seenBy: ssh).contains($0) }
        if hasEnded || hasDropped == true || Self.isToldToEnd(ssh) { end.cancel() }
      }
    }
    kill(ssh, SIGSTOP)
  }

  func resume() {
    end.cancel()
    watcher.join()
    kill(ssh, SIGCONT)
  }

  private static func isToldToEnd(_ process: pid_t) -> Bool {
    endingSignals.contains { ProcessStatus.has(signal: $0, in: "ShdPnd", of: process) == true }
  }

  /// The inode of its first TCP socket. Those of forwarded ports are opened later.
  private static func connection(of ssh: pid_t) -> ino_t? {
    let established = establishedSockets(seenBy: ssh)
    let numbers = namesInFolder("/proc/\(ssh)/fd").compactMap { Int($0) }.sorted()
    let sockets = numbers.compactMap { SSHSessions.status(of: "/proc/\(ssh)/fd/\($0)") }
      .filter { $0.st_mode & S_IFMT == S_IFSOCK }
    return sockets.map(\.st_ino).first(where: established.contains)
  }

  private static func establishedSockets(seenBy process: pid_t) -> Set<ino_t> {
    // The columns and the value are those of proc_net(5).
    let (stateColumn, inodeColumn, established) = (3, 9, "01")
    let rows = ["tcp", "tcp6"].flatMap { table in
      let file = try? Descriptor(open("/proc/\(process)/net/\(table)", O_RDONLY | O_CLOEXEC))
      return textLines(of: (try? file?.readAll(limit: 64 << 20)) ?? [])
    }
    return Set(
      rows.map { $0.split(separator: " ") }
        .filter { $0.count > inodeColumn && $0[stateColumn] == established }
        .compactMap { ino_t($0[inodeColumn]) })
  }
}
