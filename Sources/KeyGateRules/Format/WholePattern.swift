import Glibc
import KeyGateOS

/// A POSIX extended regular expression that a value must match from its first byte to its last.
package struct WholePattern: Equatable, Sendable {
  private static let lengthLimit = 1024

  package let text: String

  package init(_ text: String) throws(RuleFault) {
    self.text = text
    guard text.utf8.count <= Self.lengthLimit else {
      throw RuleFault("The pattern is over 1,024 bytes.", hint: "Split the rule in two.")
    }
    try checkEscapes()
    try withCompiled { _ in }
  }

  /// Only such a pattern lets a value begin an argument with a dash.
  package var beginsWithDash: Bool {
    text.utf8.first { !"^(".utf8.contains($0) } == UInt8(ascii: "-")
  }

  package func matches(_ value: String) -> Bool {
    var match = regmatch_t()
    let isFound = try? withCompiled { regexec($0, value, 1, &match, 0) == 0 }
    // POSIX finds the longest match at the earliest place. Measuring it needs no anchors, which a
    // newline or a stray bracket could get around. A zero byte ends the match early.
    return isFound == true && match.rm_so == 0 && match.rm_eo == value.utf8.count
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

  private func withCompiled<Value>(_ body: (UnsafePointer<regex_t>) -> Value) throws(RuleFault)
    -> Value
  {
    var compiled = regex_t()
    // With REG_NEWLINE, neither `.` nor `[^x]` takes a newline.
    let failure = regcomp(&compiled, text, REG_EXTENDED | REG_NEWLINE)
    guard failure == 0 else {
      var cause = [CChar](repeating: 0, count: 128)
      regerror(failure, &compiled, &cause, cause.count)
      throw RuleFault(
        "\(text.quoted) is not a regular expression: "
          + String(decoding: [UInt8](cString: cause), as: UTF8.self) + ".",
        hint: "See regex(7). A `#` after a space starts a comment, so write `[#]` for the sign.")
    }
    defer { regfree(&compiled) }
    return body(&compiled)
  }
}
