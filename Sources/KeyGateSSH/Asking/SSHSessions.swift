import CForking
import CLinux
import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGatePrompts

/// The programs that use one connection, and so the places where its prompts can be shown. There is
/// one, unless ControlMaster shares the connection.
struct SSHSessions {
  /// Which programs they are.
  enum Members {
    /// Every ssh of the user's that has one of these in its arguments, and perhaps one more.
    case marked([String], and: pid_t? = nil)
    case only(pid_t)
  }

  typealias Process = (id: pid_t, status: ProcessStatus)

  private let members: Members
  /// The terminal that `keygate ssh` was started on. After `su`, it cannot be opened by its name.
  private let ownTerminal: Terminal?

  init(_ members: Members, ownTerminal: Terminal? = nil) {
    self.members = members
    self.ownTerminal = ownTerminal
  }

  var ids: [pid_t] { sessions.map(\.id) }

  /// Of several, the one that was typed on last.
  var seat: Seat? {
    let active = sessions.filter(\.status.isInForeground)
    guard !active.isEmpty else { return nil }
    let paths =
      namesInFolder("/dev/pts").map { "/dev/pts/\($0)" } + (1...63).map { "/dev/tty\($0)" }
    let devices = paths.compactMap { path in Self.status(of: path).map { (path: path, status: $0) }
    }
    let used = devices.filter { device in
      active.contains { Self.has($0, terminal: device.status, at: device.path) }
    }
    guard
      let (path, status) = used.max(by: { $0.status.st_atim.tv_sec <= $1.status.st_atim.tv_sec })
    else {
      return nil
    }
    let isOwn = ProcessStatus(of: getppid())?.terminal == Int(status.st_rdev)
    let here = active.filter { $0.status.terminal == status.st_rdev }
    return (Terminal(borrowing: path) ?? (isOwn ? ownTerminal : nil)).map {
      Seat(terminal: $0, device: status.st_rdev, here: here, active: active)
    }
  }

  /// Their stderr, where it leads anywhere.
  var errorStreams: [Descriptor] {
    let nothing = Self.status(of: "/dev/null")?.st_rdev
    var seen = Set<[UInt]>()
    return sessions.map(Self.speaker).compactMap { id in
      let path = "/proc/\(id)/fd/2"
      guard let status = Self.status(of: path), status.st_rdev != nothing,
        seen.insert([status.st_dev, status.st_ino]).inserted
      else { return nil }
      // A socket cannot be opened again, and a file would get a second position.
      if fileIdentity(of: 2) == [status.st_dev, status.st_ino] {
        return try? Descriptor(fcntl(2, F_DUPFD_CLOEXEC, 3))
      }
      return Self.copy(ofErrorStream: id)
        ?? (try? Descriptor(open(path, O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)))
    }
  }

  private var sessions: [Process] {
    switch members {
    case .only(let id): ProcessStatus(of: id).map { [(id, $0)] } ?? []
    case .marked(let marks, let id):
      Self.processes().filter { $0.id == id || Self.isSSH($0, markedWith: marks) }
    }
  }

  private static func isSSH(_ process: Process, markedWith marks: [String]) -> Bool {
    guard process.status.name == "ssh", status(of: "/proc/\(process.id)")?.st_uid == geteuid()
    else {
      return false
    }
    // A master renames itself to "ssh: PATH [mux]".
    let bytes = contentsOfSmallFile("/proc/\(process.id)/cmdline") ?? []
    let text = String(decoding: bytes.map { $0 == 0 ? 0x20 : $0 }, as: UTF8.self)
    return marks.contains {
      text.contains("=\($0)/") || text.contains(" \($0) ") || text.contains("@\($0) ")
    }
  }

  /// A container has terminals of its own, with the same numbers.
  private static func has(_ process: Process, terminal: stat, at path: String) -> Bool {
    process.status.terminal == terminal.st_rdev
      && status(of: "/proc/\(process.id)/root\(path)")?.st_dev == terminal.st_dev
  }

  /// The process whose stderr stands for this one's. git keeps that of its signing program to itself.
  private static func speaker(for process: Process) -> pid_t {
    let parent = process.status.parent
    let signsForGit =
      process.status.name == "ssh-keygen" && ProcessStatus(of: parent)?.name == "git"
    return signsForGit ? parent : process.id
  }

  /// Nil where the kernel lets no program trace another that it did not start.
  private static func copy(ofErrorStream id: pid_t) -> Descriptor? {
    guard let process = try? Descriptor(keygate_pidfd_open(id)) else { return nil }
    defer { withExtendedLifetime(process) {} }
    return try? Descriptor(keygate_pidfd_getfd(process.raw, STDERR_FILENO))
  }

  /// ssh begins to handle SIGWINCH when it begins to serve its session and its forwardings. One that
  /// cannot be looked into may have.
  static func hasLoggedIn(_ ssh: pid_t) -> Bool {
    ProcessStatus.has(signal: SIGWINCH, in: "SigCgt", of: ssh) != false
  }

  /// The living ones among those that `isWanted` picks.
  static func processes(where isWanted: (pid_t) -> Bool = { _ in true }) -> [Process] {
    namesInFolder("/proc").compactMap { pid_t($0) }.filter(isWanted).compactMap { id in
      ProcessStatus(of: id).flatMap { $0.hasEnded ? nil : (id, $0) }
    }
  }

  static func status(of path: String) -> stat? {
    var status = stat()
    return stat(path, &status) == 0 ? status : nil
  }
}
