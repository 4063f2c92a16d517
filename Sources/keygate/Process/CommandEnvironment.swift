import CLinux
import Glibc
import KeyGate
import KeyGateOS

/// This process's environment, with the variables that were approved in place of any of their names.
struct CommandEnvironment {
  /// `NAME=value`, by the name's bytes.
  private var entries: [[UInt8]: SecretBytes] = [:]

  init(_ variables: [EnvironmentVariable], files: SecretFiles) throws {
    for variable in variables {
      let entry = SecretBytes(variable.name + "=")
      entry.append(files.path(for: variable, heldBy: getpid()) ?? variable.value)
      try variable.checkFits(entry)
      entries[Array(variable.name.utf8)] = entry
    }
  }

  /// Lends the list as `execve` takes it.
  func withEntries<Result>(_ body: ([UnsafeMutablePointer<CChar>?]) throws -> Result) rethrows
    -> Result
  {
    var list: [UnsafeMutablePointer<CChar>?] = []
    var inherited = keygate_environ()
    while let text = inherited?.pointee {
      let name = UnsafeRawBufferPointer(start: text, count: Int(strcspn(text, "=")))
      if entries[Array(name)] == nil { list.append(text) }
      inherited = inherited?.successor()
    }
    return try withCStrings(secret: Array(entries.values)) { try body(list + $0) }
  }
}

extension EnvironmentVariable {
  /// Throws unless Linux takes `entry` as a variable.
  func checkFits(_ entry: SecretBytes) throws {
    guard let flaw = entry.flawAsVariable else { return }
    throw KeyGateError(
      .invalidInput,
      "\(secretName.map { "The secret \($0.quoted)" } ?? "The value of \(name.quoted)") cannot be a variable: it \(flaw).",
      hint: secretName.map {
        "Pass it with --secret-file VAR=\($0), or pipe it in with `keygate secret get \($0)`."
      }
        ?? "Change it in the file.")
  }
}
