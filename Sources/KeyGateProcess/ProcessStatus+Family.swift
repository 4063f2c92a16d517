import Glibc
import KeyGateOS

extension ProcessStatus {
  /// This process's parent, then that one's, and so on.
  package static var ancestors: [(id: pid_t, status: ProcessStatus)] {
    lineage(of: getppid(), limit: 64)
  }

  /// A process counts as its own descendant.
  package static func descends(_ process: pid_t, from ancestor: pid_t) -> Bool {
    process == ancestor || lineage(of: process).contains { $0.status.parent == ancestor }
  }

  /// Whether a set of signals in `/proc/PID/status`, such as `SigCgt`, has this one. Nil if the
  /// process has gone.
  package static func has(signal: Int32, in set: String, of process: pid_t) -> Bool? {
    let bits = values(set, of: process).first.flatMap { UInt64($0, radix: 16) }
    return bits.map { $0 >> (signal - 1) & 1 == 1 }
  }

  /// The variables that a process was started with. None if they may not be read.
  package static func environment(of process: pid_t) -> [String: [UInt8]] {
    let file = try? Descriptor(open("/proc/\(process)/environ", O_RDONLY | O_CLOEXEC))
    var variables: [String: [UInt8]] = [:]
    for entry in (try? file?.readAll(limit: 4 << 20))?.split(separator: 0) ?? [] {
      let name = entry.prefix { $0 != UInt8(ascii: "=") }
      variables[String(decoding: name, as: UTF8.self)] = Array(entry.dropFirst(name.count + 1))
    }
    return variables
  }
}
