import Glibc
import KeyGateOS

/// The descriptors with which the SSH agent's program starts, and which it hands to the program of a
/// later release. Their numbers and its arguments must therefore never change.
enum Handover {
  static let socket: Int32 = 3
  static let lock: Int32 = 4
  static let memory: Int32 = 5

  /// Gives them their numbers, and lets go of all else that this process was started with.
  static func place(_ socket: Descriptor, lock: Descriptor, memory: Descriptor) throws {
    let nothing = try Descriptor(open("/dev/null", O_RDWR | O_CLOEXEC))
    let wanted = [nothing, nothing, nothing, socket, lock, memory]
    let count = Int32(wanted.count)
    // One of them may have another's number now.
    let copies = try wanted.map { file in
      try systemCall { fcntl(file.raw, F_DUPFD_CLOEXEC, count) }
    }
    for (number, copy) in zip(0..<count, copies) { try systemCall { dup2(copy, number) } }
    for number in namesInFolder("/proc/self/fd").compactMap({ Int32($0) }) where number >= count {
      _ = fcntl(number, F_SETFD, FD_CLOEXEC)
    }
    // It may have had one of those numbers, so it must not be closed.
    _ = Unmanaged.passRetained(nothing)
  }

  /// It returns only if that program cannot be run.
  static func become(_ keygate: String) {
    withCStrings(["keygate", "ssh-agent", "--serve"].map { Array($0.utf8) }) {
      _ = execv(keygate, $0)
    }
  }
}
