import CLinux
import Glibc
import KeyGateOS

/// A program to start as another account. It gets what is listed here and nothing else: no other
/// variable or descriptor, no terminal, and the root folder to work in.
struct Launch {
  let program: Descriptor
  /// A script is run by its path. Run by its descriptor, it would take /dev/fd/3 for its own name.
  let isScript: Bool
  let commandLine: [String]
  let account: Account
  /// Each is `NAME=value`.
  let environment: [SecretBytes]
  let streams: (input: Descriptor, output: Descriptor, errors: Descriptor)

  /// Returns once the program runs, as the leader of its own process group.
  func start() throws -> pid_t {
    let (child, failures) = try fork()
    var cause: Int32 = 0
    let count = try systemCall { read(failures.raw, &cause, MemoryLayout<Int32>.size) }
    guard count == 0 else { throw SystemError(cause) }
    return child
  }

  /// `failures` gives the child's `errno`, or ends empty once the program has started.
  private func fork() throws -> (child: pid_t, failures: Descriptor) {
    guard let group = account.group else { throw SystemError(EINVAL) }
    let failures = try Descriptor.pipe()
    let descriptors = [streams.input, streams.output, streams.errors, program, failures.writer]
    defer { withExtendedLifetime(descriptors) {} }
    let child = try account.groups.withUnsafeBufferPointer { groups in
      var identity = keygate_identity(
        user: account.id, group: group, groups: groups.baseAddress, group_count: groups.count)
      return try withCStrings(commandLine.map { Array($0.utf8) }) { words in
        try withCStrings(secret: environment) { variables in
          try systemCall {
            keygate_start_as(
              &identity, descriptors.map(\.raw), isScript ? words[0] : nil, words, variables)
          }
        }
      }
    }
    return (child, failures.reader)
  }
}
