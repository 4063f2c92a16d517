import KeyGateModel
import KeyGateOS

/// Secrets that are chosen by name, or by the folder that they are directly in.
package struct SecretSelection: Sendable {
  private let names: [String]
  /// Each ends in a slash.
  private let prefixes: [String]

  /// `dev` and `dev/` are the same prefix, so that neither takes in `devops/`.
  package init(names: [String], prefixes: [String] = []) throws {
    for name in names + prefixes { try VaultContents.check(name: name) }
    self.names = names
    self.prefixes = prefixes.map { $0.hasSuffix("/") ? $0 : $0 + "/" }
  }

  /// As the prompt and the log show it. No name holds a `*`.
  package var patterns: [String] { names + prefixes.map { $0 + "*" } }

  /// Throws if a name or a prefix matches nothing.
  func values(in contents: VaultContents) throws -> [String: SecretBytes] {
    var chosen = names
    for prefix in prefixes {
      let inside = contents.names.filter {
        $0.hasPrefix(prefix) && !$0.dropFirst(prefix.count).contains("/")
      }
      guard !inside.isEmpty else {
        throw KeyGateError(
          .notFound, "No secret is directly under \(prefix.quoted).",
          hint: "`keygate secret list` shows the names.")
      }
      chosen += inside
    }
    var values: [String: SecretBytes] = [:]
    for name in chosen { values[name] = try contents.value(of: name) }
    return values
  }
}
