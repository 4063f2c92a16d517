import CLinux
import Glibc
import KeyGateOS

extension Spawn {
  /// A program to start as `account`. It gets what is listed here and nothing else: no other
  /// variable or descriptor, no terminal, and the root folder to work in.
  init(
    _ commandLine: [String], as account: Account, environment: [SecretBytes],
    streams: [Descriptor]
  ) throws {
    guard let group = account.group else { throw SystemError(EINVAL) }
    self.init(Array(commandLine[0].utf8), arguments: commandLine.map { Array($0.utf8) })
    self.account = (account.id, group, account.groups)
    self.environment = environment
    descriptors = streams
    limits = [(RLIMIT_CORE, rlimit())]
  }
}
