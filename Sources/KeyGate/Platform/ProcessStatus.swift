import Glibc

/// What the kernel says of a process in `/proc/PID/stat`.
package struct ProcessStatus: Equatable {
  package let name: String
  package let parent: pid_t
  package let session: pid_t
  /// The controlling terminal's device number, or 0.
  package let terminal: Int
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
    let fields = String(decoding: bytes[(close + 1)...], as: UTF8.self).split(separator: " ")
    guard fields.count > 19, let parent = pid_t(fields[1]), let session = pid_t(fields[3]),
      let terminal = Int(fields[4]), let startTime = UInt64(fields[19])
    else { return nil }
    name = String(decoding: bytes[(open + 1)..<close], as: UTF8.self)
    (self.parent, self.session) = (parent, session)
    (self.terminal, self.startTime) = (terminal, startTime)
  }

  /// A process as a prompt names it: `bash (pid 412)`.
  package static func label(of process: pid_t) -> String {
    "\(ProcessStatus(of: process)?.name ?? "unknown") (pid \(process))"
  }
}

/// Empty if the folder has been deleted.
package func workingFolder() -> String {
  guard let path = getcwd(nil, 0) else { return "" }
  defer { free(path) }
  return String(cString: path)
}
