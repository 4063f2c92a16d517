import Glibc
import KeyGateProof

/// The secrets that the `lease-secrets` setting covers. Letter case does not matter, and a pattern
/// that leaves a secret out wins wherever it stands.
package struct EverydaySecrets: Sendable {
  private typealias Pattern = [String]

  /// No name holds it, so only a `*` matches it.
  private static let anyName = "\n"

  /// As the setting spells them.
  package let patterns: [String]
  private let included: [Pattern]
  private let excluded: [Pattern]

  package init(_ settings: Settings) {
    patterns = settings.leaseSecrets
    included = patterns.filter { $0.first != "!" }.map(Self.pattern)
    excluded = patterns.filter { $0.first == "!" }.map { text in
      // Whoever writes `!prod` means the folder too.
      Self.pattern(String(text.dropFirst()) + (text.hasSuffix("*") ? "" : "/"))
    }
  }

  /// For a prompt.
  package var text: String {
    patterns == Settings().leaseSecrets
      ? "all but prod and production" : patterns.joined(separator: ", ")
  }

  package func contains(_ name: String) -> Bool {
    let parts = Self.parts(of: name)
    return included.contains { Self.matches($0, parts) }
      && !excluded.contains { Self.matches($0, parts) }
  }

  /// For a folder, this is about any name in it. Single names there may still be left out.
  package func contains(_ pattern: SecretPattern) -> Bool {
    switch pattern {
    case .name(let name): contains(name)
    case .children(let folder), .descendants(let folder): contains(folder + Self.anyName)
    }
  }

  /// `prod/` means the folder.
  private static func pattern(_ text: String) -> Pattern {
    parts(of: text) + (text.hasSuffix("/") ? ["**"] : [])
  }

  private static func parts(of text: String) -> [String] {
    text.lowercased().split(separator: "/").map(String.init)
  }

  private static func matches(_ pattern: Pattern, _ parts: [String]) -> Bool {
    // How many of the parts the words so far can have used up, the fewest first.
    var counts = [0]
    for word in pattern {
      guard let fewest = counts.first else { return false }
      if word == "**" {
        counts = Array(fewest...parts.count)
      } else {
        counts = counts.filter { $0 < parts.count && fnmatch(word, parts[$0], 0) == 0 }.map {
          $0 + 1
        }
      }
    }
    return counts.last == parts.count
  }
}
