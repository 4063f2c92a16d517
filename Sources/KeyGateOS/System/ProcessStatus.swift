import Glibc

/// What the kernel says of a process in `/proc/PID/stat`.
package struct ProcessStatus: Equatable {
  package let name: String
  package let isStopped: Bool
  /// It has exited, and its parent has not collected it yet.
  package let hasEnded: Bool
  package let parent: pid_t
  package let session: pid_t
  /// The controlling terminal's device number, or 0.
  package let terminal: Int
  /// Whether its job is that terminal's foreground job.
  package let isInForeground: Bool
  package let startTime: UInt64

  package init?(of process: pid_t) {
    guard let bytes = contentsOfSmallFile("/proc/\(process)/stat") else { return nil }
    self.init(parsing: bytes)
  }

  package init?(parsing bytes: [UInt8]) {
    // A name can hold spaces, brackets and newlines, so the fields start at the last bracket.
    guard let open = bytes.firstIndex(of: UInt8(ascii: "(")),
      let close = bytes.lastIndex(of: UInt8(ascii: ")")), open < close
    else { return nil }
    // Splitting bytes is several times faster than splitting text, and a request reads a dozen.
    let fields = bytes[(close + 1)...].split(separator: UInt8(ascii: " "), maxSplits: 20).prefix(20)
      .map {
        String(decoding: $0, as: UTF8.self)
      }
    guard fields.count > 19, let parent = pid_t(fields[1]), let session = pid_t(fields[3]),
      let terminal = Int(fields[4]), let startTime = UInt64(fields[19])
    else { return nil }
    name = String(decoding: bytes[(open + 1)..<close], as: UTF8.self)
    isStopped = fields[0] == "T"
    hasEnded = fields[0] == "Z"
    self.parent = parent
    self.session = session
    self.terminal = terminal
    isInForeground = fields[2] == fields[5]
    self.startTime = startTime
  }

  /// The values on one line of `/proc/PID/status`, such as `Uid`. None if the process has gone.
  package static func values(_ name: String, of process: pid_t) -> [String] {
    let lines = (contentsOfSmallFile("/proc/\(process)/status") ?? []).split(separator: 0x0a)
    let line = lines.first { $0.starts(with: "\(name):\t".utf8) } ?? []
    return line.split(separator: 0x09).dropFirst().map { String(decoding: $0, as: UTF8.self) }
  }

  /// A process, then its parent, and so on. The limit also ends a circle of reused ids.
  package static func lineage(of process: pid_t, limit: Int = 1024) -> [(
    id: pid_t, status: ProcessStatus
  )] {
    var found: [(id: pid_t, status: ProcessStatus)] = []
    var next = process
    while found.count < limit, let status = ProcessStatus(of: next) {
      found.append((next, status))
      next = status.parent
    }
    return found
  }

  /// A process and up to seven of its ancestors, each named as in `bash (pid 412)`.
  package static func chain(from process: pid_t) -> [String] {
    let known = lineage(of: process, limit: 8)
    let hidden = known.last?.status.parent ?? process
    let names = known.map { "\($1.name.escaped) (pid \($0))" }
    let isWhole = !known.isEmpty && (hidden == 0 || known.count == 8)
    return isWhole ? names : names + ["unknown (pid \(hidden))"]
  }
}

/// The path with no links in it, if it leads anywhere.
package func resolvedPath(_ path: [UInt8]) -> [UInt8]? {
  guard let resolved = realpath(path.cString, nil) else { return nil }
  defer { free(resolved) }
  return [UInt8](cString: resolved)
}

/// What `waitpid` gave, as `exit status 1` or `signal 9`.
package func waitStatusText(_ status: Int32) -> String {
  status & 0x7f == 0 ? "exit status \(status >> 8 & 0xff)" : "signal \(status & 0x7f)"
}
