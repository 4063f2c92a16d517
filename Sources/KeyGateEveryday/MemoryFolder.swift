import CFileSystem
import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGateProof

/// Whether the files under `path` are kept in memory, and on no disk.
func isInMemory(_ path: String) -> Bool { keygate_is_in_memory(path) }

/// A folder whose files are on no disk: the runtime folder, or else the one for shared memory.
func memoryFolder() throws -> String {
  let candidates = [variable("XDG_RUNTIME_DIR"), "/dev/shm"].compactMap { $0 }
  let found = candidates.first { path in
    var status = stat()
    guard path.hasPrefix("/"), stat(path, &status) == 0 else { return false }
    // Nobody else may be able to swap what is made there. Under sudo, the variable can be another user's.
    let isOwn = status.st_uid == geteuid() && status.st_mode & 0o022 == 0
    let isSticky = status.st_uid == 0 && status.st_mode & S_ISVTX != 0
    return (isOwn || isSticky) && isInMemory(path) && access(path, W_OK) == 0
  }
  guard let found else {
    throw KeyGateError(
      .invalidSettings,
      "There is no folder in memory for the secret, and it must not go on a disk.",
      hint: "Set XDG_RUNTIME_DIR to a folder of your own on a tmpfs, as logging in usually does.")
  }
  return found
}
