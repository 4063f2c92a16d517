import KeyGateOS

/// One `NAME=value` of a `.env` file, and how it was written.
package struct DotEnvEntry: Sendable {
  /// What stood around the value.
  package enum Quoting: Sendable { case none, single, double, backticks }

  package var name = ""
  package let line: Int
  package var value = SecretBytes()
  package var quoting = Quoting.none
  /// Where the value stands in the file, without its quotes.
  package var written = 0..<0
  /// Where `:base64` stands in the file, if it follows the name.
  package var base64Mark: Range<Int>?
  /// The places in `value` of backslashes that were written as two, and so escape nothing.
  var literalBackslashes: Set<Int> = []
  package var doubt: DotEnvDoubt?

  /// Whether a `$` in the value can stand for a variable, as it does for Docker Compose.
  package var allowsVariables: Bool { base64Mark == nil && [.none, .double].contains(quoting) }
}
