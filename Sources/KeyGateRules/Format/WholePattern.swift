import KeyGateOS

/// A POSIX extended regular expression that a value must match from its first byte to its last.
package struct WholePattern: Equatable, Sendable {
  private static let lengthLimit = 1024

  /// For a pattern that takes too long or too much memory.
  package static let adviceOnCost =
    "Write + or * in place of a large count such as {1,1000}, above all inside another repeat."

  package let text: String

  package init(_ text: String) throws(RuleFault) {
    self.text = text
    guard text.utf8.count <= Self.lengthLimit else {
      throw RuleFault("The pattern is over 1,024 bytes.", hint: "Split the rule in two.")
    }
    try checkEscapes()
    try checkCompiles()
  }

  /// Only such a pattern lets a value begin an argument with a dash.
  package var beginsWithDash: Bool {
    text.utf8.first { !"^(".utf8.contains($0) } == UInt8(ascii: "-")
  }

  package func trial(of value: String) throws(SystemError) -> PatternTrial {
    try PatternTrial(of: text, on: value)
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

  private func checkCompiles() throws(RuleFault) {
    let outcome: PatternTrial
    do { outcome = try trial(of: "") } catch {
      throw RuleFault("The pattern could not be tried: \(error.text).", hint: "Try again.")
    }
    switch outcome {
    case .matches, .differs: break
    case .invalid(let cause):
      throw RuleFault(
        "\(text.quoted) is not a regular expression: \(cause).",
        hint: "See regex(7). A `#` after a space starts a comment, so write `[#]` for the sign.")
    case .tooCostly:
      throw RuleFault(
        "The pattern takes more than \(PatternTrial.limits), whatever the value.",
        hint: Self.adviceOnCost)
    }
  }
}
