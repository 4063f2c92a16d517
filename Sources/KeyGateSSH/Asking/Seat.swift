import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGatePrompts

/// A terminal whose foreground job holds one of the `SSHSessions`.
struct Seat {
  let terminal: Terminal
  let device: dev_t
  /// Those in the foreground of this terminal, and those in that of any.
  let here: [SSHSessions.Process]
  let active: [SSHSessions.Process]

  var sessions: [pid_t] { here.map(\.id) }

  /// Whether another program of that job may read it, and could pass a PIN on to a server.
  var mayHaveOtherReader: Bool {
    others.contains {
      hasOpened($0.id) || hasAsInput($0.id)
    }
  }

  /// Whether one is reading it now. Most programs in a pipeline, such as `tar`, only inherit it.
  var isBeingRead: Bool {
    !terminal.isInLineMode
      || others.contains { hasOpened($0.id) || waitsToRead($0) }
  }

  private var others: [SSHSessions.Process] {
    let group = getpgid(here[0].id)
    let job = SSHSessions.processes { getpgid($0) == group }
    // What started an ssh only waits for it.
    return job.filter { other in
      !active.contains { ProcessStatus.descends($0.id, from: other.id) }
    }
  }

  /// As Ctrl-C does.
  func interruptJob() {
    let job = getpgid(here[0].id)
    if job > 1 { kill(-job, SIGINT) }
  }

  /// Whether it has opened the terminal to read keys, as a pager does. So may one that cannot be
  /// looked into.
  private func hasOpened(_ process: pid_t) -> Bool {
    let paths = namesInFolder("/proc/\(process)/fd").map { "/proc/\(process)/fd/\($0)" }
    let byGenericName = SSHSessions.status(of: "/dev/tty")?.st_rdev
    return paths.isEmpty && ProcessStatus(of: process)?.hasEnded == false
      || paths.contains { path in
        var link = stat()
        let isForReadingOnly = lstat(path, &link) == 0 && link.st_mode & S_IWUSR == 0
        let opened = SSHSessions.status(of: path)?.st_rdev
        return opened == byGenericName || opened == device && isForReadingOnly
      }
  }

  /// The kernel names the function in which a process waits. An ssh waits in `poll`, for anything.
  private func waitsToRead(_ process: SSHSessions.Process) -> Bool {
    guard hasAsInput(process.id) else { return false }
    if process.status.name == "ssh" { return SSHSessions.hasLoggedIn(process.id) }
    let function = String(
      decoding: contentsOfSmallFile("/proc/\(process.id)/wchan") ?? [], as: UTF8.self)
    return ["n_tty_read", "wait_woken"].contains(function)
  }

  private func hasAsInput(_ process: pid_t) -> Bool {
    SSHSessions.status(of: "/proc/\(process)/fd/0")?.st_rdev == device
  }
}
