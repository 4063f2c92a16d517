import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGatePrompts

/// The ssh programs that use one connection, and so the places where its prompts can be shown. There
/// is one, unless ControlMaster shares the connection.
struct SSHSessions {
  /// A terminal whose foreground job holds one of them.
  struct Seat {
    let terminal: Terminal
    let sessions: [pid_t]
    /// Whether another program of that job may be reading it, and could pass a PIN on to a server.
    let hasOtherReader: Bool
  }

  typealias Process = (id: pid_t, status: ProcessStatus)

  /// Each has one of these in its arguments.
  let marks: [String]
  /// The terminal that `keygate ssh` was started on. After `su`, it cannot be opened by its name.
  var ownTerminal: Terminal?

  var ids: [pid_t] { sessions(among: Self.processes).map(\.id) }

  /// Of several, the one that was typed on last.
  var seat: Seat? {
    let all = Self.processes
    let active = sessions(among: all).filter(\.status.isInForeground)
    let paths =
      namesInFolder("/dev/pts").map { "/dev/pts/\($0)" } + (1...63).map { "/dev/tty\($0)" }
    let devices = paths.compactMap { path in Self.status(of: path).map { (path: path, status: $0) }
    }
    let used = devices.filter { device in
      active.contains { $0.status.terminal == device.status.st_rdev }
    }
    guard
      let (path, status) = used.max(by: { $0.status.st_atim.tv_sec <= $1.status.st_atim.tv_sec })
    else {
      return nil
    }
    let isOwn = ProcessStatus(of: getppid())?.terminal == Int(status.st_rdev)
    let here = active.filter { $0.status.terminal == status.st_rdev }
    // By session, since a terminal in a container can have the same number.
    let job = all.filter { $0.status.isInForeground && $0.status.session == here[0].status.session }
    // What started an ssh only waits for it.
    let others = job.filter { other in
      !active.contains { ProcessStatus.descends($0.id, from: other.id) }
    }
    return (Terminal(borrowing: path) ?? (isOwn ? ownTerminal : nil)).map { terminal in
      Seat(
        terminal: terminal,
        sessions: here.map(\.id),
        hasOtherReader: others.contains { Self.mayRead(status.st_rdev, $0.id) })
    }
  }

  /// Their stderr, where it leads anywhere.
  var errorStreams: [Descriptor] {
    let nothing = Self.status(of: "/dev/null")?.st_rdev
    var seen = Set<[UInt]>()
    return ids.map { "/proc/\($0)/fd/2" }.compactMap { path in
      guard let status = Self.status(of: path), status.st_rdev != nothing,
        seen.insert([status.st_dev, status.st_ino]).inserted
      else { return nil }
      // A socket cannot be opened again, and a file would get a second position.
      if fileIdentity(of: 2) == [status.st_dev, status.st_ino] {
        return try? Descriptor(fcntl(2, F_DUPFD_CLOEXEC, 3))
      }
      return try? Descriptor(open(path, O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC))
    }
  }

  private func sessions(among processes: [Process]) -> [Process] {
    processes.filter { id, status in
      guard status.name == "ssh", Self.status(of: "/proc/\(id)")?.st_uid == geteuid() else {
        return false
      }
      // A master renames itself to "ssh: PATH [mux]".
      let words = (contentsOfSmallFile("/proc/\(id)/cmdline") ?? []).map { $0 == 0 ? 0x20 : $0 }
      let text = String(decoding: words, as: UTF8.self)
      return marks.contains { text.contains("=\($0)/") || text.contains(" \($0) ") }
    }
  }

  static var processes: [Process] {
    namesInFolder("/proc").compactMap { pid_t($0) }.compactMap { id in
      ProcessStatus(of: id).flatMap { $0.hasEnded ? nil : (id, $0) }
    }
  }

  /// A process that cannot be looked into may.
  private static func mayRead(_ terminal: dev_t, _ process: pid_t) -> Bool {
    let numbers = namesInFolder("/proc/\(process)/fd")
    let byGenericName = status(of: "/dev/tty")?.st_rdev
    return numbers.isEmpty
      || numbers.contains { number in
        let device = status(of: "/proc/\(process)/fd/\(number)")?.st_rdev
        return device == byGenericName || number == "0" && device == terminal
      }
  }

  static func status(of path: String) -> stat? {
    var status = stat()
    return stat(path, &status) == 0 ? status : nil
  }
}
