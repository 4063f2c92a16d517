import KeyGateOS
import KeyGateProcess
import KeyGateProof
import KeyGateVault

/// Where some of a command's variables come from. Where two give one variable, the later wins.
#if hasAttribute(nonexhaustive)
  @nonexhaustive
#endif
public enum SecretSource: Equatable, Sendable {
  /// One secret, in a variable.
  case secret(String, variable: String)
  /// Each secret directly under a prefix: with `dev/`, the secret `dev/TOKEN` is `TOKEN`.
  case prefix(String)
  /// One secret, in a file whose path is in a variable.
  case file(String, variable: String)
  /// A `.env` file. A value `keygate://NAME` stands for that secret, and any other for itself.
  case envFile(path: String)

  /// Throws what can be known to be wrong with no file read.
  package func check() throws {
    switch self {
    case .envFile: break
    case .prefix(let prefix): try VaultContents.check(name: prefix)
    case .secret(let name, let variable), .file(let name, let variable):
      try VaultContents.check(name: name)
      guard !variable.isEmpty else {
        throw KeyGateError(
          .usage, "A variable's name cannot be empty.", hint: "Give one, as in TOKEN=\(name).")
      }
      guard !variable.utf8.contains(where: "=\0".utf8.contains) else {
        throw KeyGateError(
          .usage, "\(variable.quoted) cannot be a variable's name.",
          hint: "Give one with no `=`, such as TOKEN.")
      }
    }
  }
}

/// A variable for a command, with its value.
public struct EnvironmentVariable: Sendable {
  public let name: String
  public let value: SecretBytes
  /// The secret that the value is. Nil for a value that a `.env` file spelled out.
  public let secretName: String?
  /// The value belongs in a file, and the variable is to hold that file's path.
  public let isForFile: Bool
}
