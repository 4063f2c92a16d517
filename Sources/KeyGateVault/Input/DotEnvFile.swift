import KeyGateOS

/// The entries of a `.env` file.
public struct DotEnvFile: Sendable {
  /// A value that other programs would read in another way.
  public struct Doubt: Sendable {
    public let name: String
    public let line: Int
    package let kind: DotEnvDoubt

    /// How the value was read, and who would read something else. It never shows the value.
    public var explanation: String { kind.explanation }
  }

  public let path: String
  /// The values, by name.
  public internal(set) var secrets: [String: SecretBytes] = [:]
  var doubtsByName: [String: Doubt] = [:]

  /// The values to check after an import, in the file's order.
  public var doubts: [Doubt] { doubtsByName.values.sorted { $0.line < $1.line } }
}
