import Glibc
import KeyGateOS

/// Runs a program on this process's terminal and streams, and says whether it succeeded.
package func runInForeground(_ arguments: [[UInt8]]) throws -> Bool {
  let path = try ProgramSearch.resolve(arguments[0], in: ProgramSearch.helperFolders)
  let id = try Spawn(path, arguments: arguments).start()
  var status: Int32 = -1
  try systemCall { waitpid(id, &status, 0) }
  return status == 0
}
