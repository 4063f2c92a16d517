import CLinux
import Glibc
import KeyGateOS

/// Runs a program on this process's terminal and streams, and says whether it succeeded. `output`
/// takes the place of its stdout. A cancellation ends it too.
package func runInForeground(
  _ arguments: [[UInt8]], output: Descriptor? = nil, _ cancellation: Cancellation
) throws -> Bool {
  let path = try ProgramSearch.resolve(arguments[0], in: ProgramSearch.helperFolders)
  var spawn = Spawn(path, arguments: arguments)
  spawn.descriptors = [nil, output, nil]
  let id = try spawn.start()
  var status: Int32 = -1
  do {
    let end = try Descriptor(keygate_pidfd_open(id))
    defer { withExtendedLifetime(end) {} }
    _ = try cancellation.wait(for: end.raw, until: nil)
  } catch {
    // Not SIGKILL, since sudo must pass it on and put the terminal back.
    kill(id, SIGTERM)
    waitpid(id, &status, 0)
    throw error
  }
  try systemCall { waitpid(id, &status, 0) }
  return status == 0
}
