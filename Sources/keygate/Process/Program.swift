import CLinux
import Glibc
import KeyGate

/// The command that `exec` runs: found before the key is asked, and unchanged when it starts.
struct Program {
  /// Why it cannot be run, with env(1)'s status for that.
  struct Failure: Error {
    let status: Int32
    let error: KeyGateError

    fileprivate init(_ name: [UInt8], _ cause: SystemError) {
      let name = String(decoding: name, as: UTF8.self).quoted
      (status, error) =
        switch cause.code {
        case ENOENT:
          (
            127,
            KeyGateError(
              .notFound, "\(name) was not found.",
              hint: "Check its spelling, your PATH, and any #! line.")
          )
        case E2BIG:
          (
            125,
            KeyGateError(
              .limitExceeded, "The secrets and arguments are too large for \(name).",
              hint: "Pass fewer.")
          )
        default:
          (
            126,
            KeyGateError(
              .invalidInput, "\(name) cannot be run: \(cause.text).",
              hint: "Check that it is an executable file.")
          )
        }
    }
  }

  private let path: [UInt8]
  private let arguments: [[UInt8]]
  private let stamp: [Int]

  init(_ arguments: [[UInt8]]) throws(Failure) {
    do { path = try ProgramSearch.resolve(arguments[0]) } catch {
      throw Failure(arguments[0], error)
    }
    if let interpreter = Self.interpreter(of: path), access(interpreter.cString, F_OK) != 0 {
      throw Failure(interpreter, SystemError())
    }
    (self.arguments, stamp) = (arguments, Self.stamp(of: path))
  }

  /// As a shell would spell it, with the file that will run.
  var spelling: String {
    let folder = path.first == UInt8(ascii: "/") ? "" : workingFolder() + "/"
    let file = folder.utf8 + path.dropFirst(path.starts(with: "./".utf8) ? 2 : 0)
    return ([Array(file)] + arguments.dropFirst()).map { word in
      if let text = String(validating: word, as: UTF8.self), text.escaped == text {
        return text.shellQuoted
      }
      let bytes = word.map { byte in
        let isPlain = (0x20...0x7e).contains(byte) && !"\\'".utf8.contains(byte)
        return isPlain
          ? String(UnicodeScalar(byte)) : "\\x" + (byte < 16 ? "0" : "") + String(byte, radix: 16)
      }
      return "$'\(bytes.joined())'"
    }.joined(separator: " ")
  }

  /// `secrets` maps a variable to its whole environment entry.
  @MainActor
  func replaceThisProcess(adding secrets: [String: SecretBytes]) throws -> Never {
    guard Self.stamp(of: path) == stamp else {
      throw KeyGateError(
        .conflict, "The program changed while you were being asked, so it was not run.",
        hint: "If that was an upgrade, run the command again.")
    }
    var environment: [UnsafeMutablePointer<CChar>?] = []
    var entry = keygate_environ()
    while let text = entry?.pointee {
      let name = UnsafeRawBufferPointer(start: text, count: Int(strcspn(text, "=")))
      if secrets[String(decoding: name, as: UTF8.self)] == nil { environment.append(text) }
      entry = entry?.successor()
    }
    defer { withExtendedLifetime(secrets) {} }
    environment += secrets.values.map { secret in
      secret.withUnsafeBytes {
        UnsafeMutablePointer(mutating: $0.baseAddress!.assumingMemoryBound(to: CChar.self))
      }
    }
    StartingState.restore()
    CoreDumps.restoreForExec()
    // The path holds a slash, so nothing is searched; a script with no #! goes to the shell.
    execvpe(path.cString, arguments.map { strdup($0.cString) } + [nil], environment + [nil])
    throw Failure(arguments[0], SystemError())
  }

  /// What a script's `#!` line names, which the kernel looks for only after the touch is spent.
  private static func interpreter(of path: [UInt8]) -> [UInt8]? {
    var head = [UInt8](repeating: 0, count: 256)
    guard let file = try? Descriptor(open(path.cString, O_RDONLY | O_CLOEXEC)),
      read(file.raw, &head, head.count) > 2, head.starts(with: "#!".utf8)
    else { return nil }
    let line = head.dropFirst(2).prefix { $0 != 0x0a && $0 != 0 }
    return line.split(whereSeparator: " \t".utf8.contains).first.map(Array.init)
  }

  private static func stamp(of path: [UInt8]) -> [Int] {
    var status = stat()
    stat(path.cString, &status)
    return status.stamp
  }
}
