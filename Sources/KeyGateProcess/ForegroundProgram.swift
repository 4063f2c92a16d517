import CLinux
import Glibc
import KeyGateOS

/// Runs a program on this process's terminal and streams, and says whether it succeeded.
package func runInForeground(_ arguments: [[UInt8]]) throws -> Bool {
  let path = try ProgramSearch.resolve(arguments[0], in: ProgramSearch.helperFolders)
  var id = pid_t()
  let failure = withCStrings(arguments) {
    posix_spawn(&id, path.cString, nil, nil, $0, keygate_environ())
  }
  guard failure == 0 else { throw SystemError(failure) }
  var status: Int32 = -1
  try systemCall { waitpid(id, &status, 0) }
  return status == 0
}
