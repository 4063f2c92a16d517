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
  /// A `.env` file that is read as `options` say.
  case envFileWithOptions(path: String, options: EnvFileOptions)

  /// Throws what can be known to be wrong with no file read.
  package func check() throws {
    switch self {
    case .envFile, .envFileWithOptions: break
    case .prefix(let prefix): try VaultContents.check(name: prefix)
    case .secret(let name, let variable), .file(let name, let variable):
      try VaultContents.check(name: name)
      guard !variable.isEmpty else {
        throw KeyGateError(
          .usage, "A variable's name cannot be empty.", hint: "Give one, as in TOKEN=\(name).")
      }
      try Self.check(variable: variable)
    }
  }

  static func check(variable: String) throws {
    guard !variable.utf8.contains(where: "=\0".utf8.contains) else {
      throw KeyGateError(
        .usage, "\(variable.quoted) cannot be a variable's name.",
        hint: "Give one with no `=`, such as TOKEN.")
    }
  }
}

/// Other ways to read a `.env` file.
public struct EnvFileOptions: OptionSet, Sendable {
  public let rawValue: Int

  public init(rawValue: Int) { self.rawValue = rawValue }

  /// Replaces `${NAME}` in values and references, from earlier lines and then the environment.
  public static let expand = Self(rawValue: 1)
  /// Leaves out each variable that this process's environment has already.
  public static let keepEnvironment = Self(rawValue: 2)
}

/// A variable for a command, with its value.
public struct EnvironmentVariable: Sendable {
  public let name: String
  public let value: SecretBytes
  /// The secret that the value is, or the first that was expanded into it. Nil for a value that a
  /// `.env` file spelled out.
  public let secretName: String?
  /// The value belongs in a file, and the variable is to hold that file's path.
  public let isForFile: Bool
}
