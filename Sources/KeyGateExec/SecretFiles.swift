import CForking
import CLinux
import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGateProjects
import Synchronization

/// The files of `--secret-file`. They are in no file system: each is memory that one process has open,
/// and that others reach through `/proc`. So they go when that process does, however it ends.
package final class SecretFiles: Sendable {
  /// By the variable's name.
  private let files: Mutex<[[UInt8]: Descriptor]>

  package init(for variables: [EnvironmentVariable]) throws {
    var files: [[UInt8]: Descriptor] = [:]
    for variable in variables where variable.isForFile {
      let file = try Descriptor.inMemory(named: "keygate-secret")
      try variable.value.withUnsafeBytes { try writeAll($0, to: file.raw) }
      // ssh refuses a key that others could read.
      try systemCall { fchmod(file.raw, 0o400) }
      files[Array(variable.name.utf8)] = file
    }
    self.files = Mutex(files)
  }

  package var isEmpty: Bool { files.withLock { $0.isEmpty } }

  /// Nil for a variable that has no file.
  package func path(for variable: EnvironmentVariable, heldBy process: pid_t) -> SecretBytes? {
    files.withLock { $0[Array(variable.name.utf8)] }.map {
      SecretBytes("/proc/\(process)/fd/\($0.raw)")
    }
  }

  /// Lets this user's programs open them, and so read this process's memory too. By now that holds
  /// only the secrets that were approved to leave.
  func share() {
    if !isEmpty { keygate_set_dumpable(1) }
  }

  /// Has another process hold them until `owner` ends, and returns that one.
  package func handOver(until owner: pid_t) throws -> pid_t {
    let end = try Descriptor(keygate_pidfd_open(owner))
    defer { withExtendedLifetime(end) {} }
    let kept = [end.raw] + files.withLock { $0.values.map(\.raw) }
    share()
    return try systemCall { keygate_hold(kept, Int32(kept.count)) }
  }

  func close() { files.withLock { $0 = [:] } }
}
