import Glibc
import KeyGateMonitor
import KeyGateOS

/// A program that only root can change, held open. So is the interpreter of a script.
package struct TrustedProgram: Equatable {
  /// Linux follows no longer chain of scripts.
  private static let interpreterLimit = 4

  package let file: Descriptor
  /// The words of its `#!` line. Empty unless it is a script.
  package let interpreter: [String]
  /// It differs once the file, or an interpreter of it, has been changed or replaced.
  private var stamp: [Int]

  package init(_ path: String) throws(TrustedPath.Flaw) { try self.init(path, depth: 0) }

  private init(_ path: String, depth: Int) throws(TrustedPath.Flaw) {
    file = try TrustedPath(path).open()
    guard let status = try? file.status(), status.st_mode & 0o111 != 0 else {
      throw .unreachable(path, SystemError(EACCES))
    }
    stamp = fileStamp(from: status)
    interpreter = file.interpreterLine.map { String(decoding: $0, as: UTF8.self) }
    guard let next = interpreter.first else { return }
    guard depth < Self.interpreterLimit else { throw .unreachable(next, SystemError(ELOOP)) }
    // The working folder is the root, so a relative name starts there too.
    stamp += try TrustedProgram(next, depth: depth + 1).stamp
    guard let chosen = try Self.programChosen(byEnv: interpreter) else { return }
    stamp += try TrustedProgram(chosen, depth: depth + 1).stamp
  }

  /// What a line such as `#!/usr/bin/env node` leads to.
  private static func programChosen(byEnv words: [String]) throws(TrustedPath.Flaw) -> String? {
    guard words[0].hasSuffix("/env") else { return nil }
    guard let name = words.dropFirst().first(where: { $0 != "-S" }), name.first != "-",
      name.isAlphanumeric(or: "/._+-")
    else { throw .unclearInterpreter }
    let paths = name.contains("/") ? [name] : TrustedPath.searchFolders.map { "\($0)/\(name)" }
    // A link that leads nowhere today may lead somewhere by the time that env looks.
    var status = stat()
    guard let path = paths.first(where: { lstat($0, &status) == 0 }) else {
      throw .unreachable(name, SystemError(ENOENT))
    }
    return path
  }

  package static func == (left: Self, right: Self) -> Bool { left.stamp == right.stamp }
}
