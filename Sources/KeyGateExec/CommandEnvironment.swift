import CLinux
import Glibc
import KeyGateOS
import KeyGateProjects
import KeyGateProof

/// This process's environment, with the variables that were approved in place of any of their names.
package struct CommandEnvironment {
  /// `NAME=value`, by the name's bytes.
  private var approved: [[UInt8]: SecretBytes] = [:]

  package init(_ variables: [EnvironmentVariable], files: SecretFiles) throws {
    for variable in variables {
      let entry = SecretBytes(variable.name + "=")
      entry.append(files.path(for: variable, heldBy: getpid()) ?? variable.value)
      try variable.checkFits(entry)
      approved[Array(variable.name.utf8)] = entry
    }
  }

  /// Each is `NAME=value`.
  var entries: [SecretBytes] {
    let inherited = byteStrings(in: keygate_environ()).filter { entry in
      approved[Array(entry.prefix { $0 != UInt8(ascii: "=") })] == nil
    }
    return inherited.map { SecretBytes($0) } + approved.values
  }
}

extension EnvironmentVariable {
  /// Throws unless Linux takes `entry` as a variable.
  package func checkFits(_ entry: SecretBytes) throws {
    guard let flaw = entry.flawAsVariable else { return }
    throw KeyGateError(
      .invalidInput,
      "\(secretName.map { "The secret \($0.quoted)" } ?? "The value of \(name.quoted)") cannot be a variable: it \(flaw).",
      hint: secretName.map {
        "Pass it with --secret-file VAR=\($0.shellQuoted), or pipe it in with `keygate secret get \($0.shellQuoted)`."
      }
        ?? "Change it in the file.")
  }
}
