import KeyGateOS

/// A POSIX extended regular expression that a value must match from its first byte to its last.
package struct WholePattern: Equatable, Sendable {
  /// How one value fared. Root never compiles a pattern: a child does, within `limits`.
  package enum Verdict: String, Sendable {
    case matches, differs
    /// The pattern is no regular expression.
    case invalid
    case tooCostly
  }

  package typealias Match = (_ pattern: WholePattern, _ value: String) throws -> Verdict

  package static let limits = "a second or 192 MiB"
  private static let lengthLimit = 1024

  package let text: String

  package init(_ text: String) throws(RuleFault) {
    self.text = text
    guard text.utf8.count <= Self.lengthLimit else {
      throw RuleFault("The pattern is over 1,024 bytes.", hint: "Split the rule in two.")
    }
    try checkEscapes()
  }

  /// Only such a pattern lets a value begin an argument with a dash.
  package var beginsWithDash: Bool {
    text.utf8.first { !"^(".utf8.contains($0) } == UInt8(ascii: "-")
  }

  /// In other languages `\d` is a digit. Here it would silently be the letter d.
  private func checkEscapes() throws(RuleFault) {
    var rest = text.utf8[...]
    while let byte = rest.popFirst() {
      guard byte == UInt8(ascii: "\\"), let next = rest.popFirst(), next.isAlphanumeric else {
        continue
      }
      throw RuleFault(
        "`\\\(UnicodeScalar(next))` has no meaning in a POSIX extended regular expression.",
        hint: "Write a class such as [0-9] or [A-Za-z0-9_].")
    }
  }
}
