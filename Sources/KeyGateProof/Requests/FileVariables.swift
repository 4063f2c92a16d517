/// The variables that `.env` files set. Values are left out, since they may be secrets.
package struct FileVariables: Codable, Equatable, Sendable {
  package let names: [String]
  /// Those of `names` that are known to change which code runs.
  package let codeChanging: [String]

  package init(names: [String], codeChanging: [String]) {
    self.names = names
    self.codeChanging = codeChanging
  }

  /// The prompt's lines about them.
  var lines: [String] {
    let all = "  Set by a file: \(names.joined(separator: ", "))"
    guard !codeChanging.isEmpty else { return [all] }
    return [
      all,
      "  Warning: the file changes which code runs, with \(codeChanging.joined(separator: ", "))",
    ]
  }
}
