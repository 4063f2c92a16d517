import Glibc
import KeyGateOS

/// The ssh that holds a connection. With ControlMaster, it also reads the terminals of all who share it.
struct SSHProcess {
  let id: pid_t

  /// Of the terminals that it serves with an ssh in the foreground, the one that was typed on last.
  var terminal: Terminal? {
    let processes = namesInFolder("/proc").compactMap { pid_t($0).flatMap(ProcessStatus.init(of:)) }
    let inUse = processes.filter { $0.name == "ssh" && $0.isInForeground }.map(\.terminal)
    // Its own terminal is not among its descriptors when all three streams are redirected.
    let own = ProcessStatus(of: id)?.terminal
    let held = namesInFolder("/proc/\(id)/fd").compactMap {
      Self.status(of: "/proc/\(id)/fd/\($0)")?.st_rdev
    }
    let paths =
      namesInFolder("/dev/pts").map { "/dev/pts/\($0)" } + (1...63).map { "/dev/tty\($0)" }
    let candidates = paths.compactMap { path -> (path: String, typed: Int)? in
      guard let status = Self.status(of: path), inUse.contains(Int(status.st_rdev)),
        held.contains(status.st_rdev) || own == Int(status.st_rdev)
      else { return nil }
      return (path, status.st_atim.tv_sec)
    }
    return candidates.max { $0.typed <= $1.typed }.flatMap { Terminal(borrowing: $0.path) }
  }

  /// Holds it still during `body`. What is typed then cannot reach the server, nor can the server draw.
  func paused<Value>(_ body: () throws -> Value) throws -> Value {
    try systemCall { kill(id, SIGSTOP) }
    defer { kill(id, SIGCONT) }
    guard try WaitLimit(timeout: .seconds(2)).retry({ ProcessStatus(of: id)?.isStopped == true })
    else {
      throw SystemError(ETIMEDOUT)
    }
    return try body()
  }

  private static func status(of path: String) -> stat? {
    var status = stat()
    return stat(path, &status) == 0 && status.st_mode & S_IFMT == S_IFCHR ? status : nil
  }
}
