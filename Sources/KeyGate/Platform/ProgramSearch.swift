import Glibc

/// Finds a program the way `execvp` does.
package enum ProgramSearch {
  /// A file of this name marks a folder of KeyGate's wrappers.
  static let wrapperMarker = ".keygate-wrappers"

  package static var folders: [String] {
    let path = getenv("PATH").map { String(cString: $0) } ?? "/usr/local/bin:/usr/bin:/bin"
    return path.split(separator: ":", omittingEmptySubsequences: false).map {
      $0.isEmpty ? "." : String($0)
    }
  }

  /// The path of `name`, which may be any bytes. Throws `ENOENT`, or why it cannot be run.
  package static func resolve(
    _ name: [UInt8], in folders: [String] = folders
  ) throws(SystemError) -> [UInt8] {
    if name.contains(UInt8(ascii: "/")) {
      try checkExecutable(name)
      return name
    }
    var failure = SystemError(ENOENT)
    for folder in folders where !name.isEmpty {
      let path = Array("\(folder)/".utf8) + name
      do {
        try checkExecutable(path)
        return path
      } catch {
        if error.code == EACCES, access(folder, X_OK) == 0 { failure = error }
      }
    }
    throw failure
  }

  /// The real program of this name, never a wrapper of it.
  package static func unwrapped(_ name: String) -> String? {
    let plain = folders.filter { access("\($0)/\(wrapperMarker)", F_OK) != 0 }
    return (try? resolve(Array(name.utf8), in: plain)).map { String(decoding: $0, as: UTF8.self) }
  }

  private static func checkExecutable(_ bytes: [UInt8]) throws(SystemError) {
    let path = bytes.cString
    var status = stat()
    try systemCall { stat(path, &status) }
    guard status.st_mode & S_IFMT == S_IFREG else { throw SystemError(EACCES) }
    try systemCall { access(path, X_OK) }
  }
}
