import CWrapper
import Glibc
import KeyGateOS

/// Finds a program the way `execvp` does.
package enum ProgramSearch {
  package static var folders: [[UInt8]] {
    let path = environmentBytes("PATH") ?? Array("/usr/local/bin:/usr/bin:/bin".utf8)
    return path.split(separator: UInt8(ascii: ":"), omittingEmptySubsequences: false).map {
      $0.isEmpty ? Array(".".utf8) : Array($0)
    }
  }

  /// Where a program that is handed secrets may come from: never from a relative folder, which
  /// could be anybody's, and never from a folder of wrappers.
  package static var helperFolders: [[UInt8]] {
    folders.filter { $0.first == UInt8(ascii: "/") && !holdsWrappers($0) }
  }

  /// The path of `name`, which may be any bytes. Throws `ENOENT`, or why it cannot be run.
  package static func resolve(
    _ name: [UInt8], in folders: [[UInt8]] = folders
  ) throws(SystemError) -> [UInt8] {
    if name.contains(UInt8(ascii: "/")) {
      try checkExecutable(name)
      return name
    }
    var failure = SystemError(ENOENT)
    for folder in folders where !name.isEmpty {
      let path = folder + "/".utf8 + name
      do {
        try checkExecutable(path)
        return path
      } catch {
        if error.code == EACCES, access(folder.cString, X_OK) == 0 { failure = error }
      }
    }
    throw failure
  }

  /// The path of a program that KeyGate runs for its own ends.
  package static func helper(_ name: String) -> [UInt8]? {
    try? resolve(Array(name.utf8), in: helperFolders)
  }

  package static func holdsWrappers(_ folder: [UInt8]) -> Bool {
    access((folder + "/\(WRAPPER_MARKER)".utf8).cString, F_OK) == 0
  }

  private static func checkExecutable(_ bytes: [UInt8]) throws(SystemError) {
    let path = bytes.cString
    var status = stat()
    try systemCall { stat(path, &status) }
    guard status.st_mode & S_IFMT == S_IFREG else { throw SystemError(EACCES) }
    try systemCall { access(path, X_OK) }
  }
}
