import KeyGateOS

/// A way in which Node's dotenv, Go's godotenv and Docker Compose read a `.env` value differently
/// from each other or from KeyGate, or in which it may not be what its writer meant.
package enum DotEnvDoubt: Equatable, Sendable {
  case hash, comment, variable, backticks, leadingBacktick, escape, singleQuotedEscape
  /// Only `--env-file` looks such a value up.
  case reference
  case nearReference
  case placeholder(Placeholder)
  /// A word processor or a chat program has replaced the quotes.
  case curlyQuotes
  /// An earlier line gave the name another value.
  case repeated

  /// For a value that stands for another, or seems meant to.
  init?(aboutMeaningOf value: SecretBytes) {
    if SecretReference.name(in: value) != nil {
      self = .reference
    } else if let placeholder = Placeholder(value) {
      self = .placeholder(placeholder)
    } else if SecretReference.isNearlyOne(value) {
      self = .nearReference
    } else {
      return nil
    }
  }

  /// `written` is the value as the file has it, without its quotes.
  init?(about written: Slice<UnsafeRawBufferPointer>, quotedBy quote: UInt8?) {
    let pairs = zip(written, written.dropFirst())
    func has(_ first: Unicode.Scalar, before isSecond: (UInt8) -> Bool) -> Bool {
      pairs.contains { $0 == UInt8(ascii: first) && isSecond($1) }
    }

    if quote == UInt8(ascii: "'") {
      guard has("\\", before: "\\'".utf8.contains) else { return nil }
      self = .singleQuotedEscape
    } else if quote == nil, written.first == UInt8(ascii: "`") {
      self = .leadingBacktick
    } else if quote == nil,
      ["“", "”", "„", "‘", "’"].contains(where: { written.starts(with: $0.utf8) })
    {
      self = .curlyQuotes
    } else if has("$", before: { $0.isAlphanumeric || "_{($".utf8.contains($0) }) {
      self = .variable
    } else if quote == nil, written.contains(UInt8(ascii: "#")) {
      self = .hash
    } else if quote != nil, has("\\", before: { !"nr".utf8.contains($0) }) {
      self = .escape
    } else {
      return nil
    }
  }

  /// `comment` starts at the `#` that ended an unquoted value.
  init?(aboutComment comment: Slice<UnsafeRawBufferPointer>, isValueEmpty: Bool) {
    let hasSecond = zip(comment, comment.dropFirst()).contains {
      $0 == 0x20 && $1 == UInt8(ascii: "#")
    }
    guard !comment.isEmpty, isValueEmpty || hasSecond else { return nil }
    self = .comment
  }

  /// What was stored, and who would read something else. It never shows the value.
  package var explanation: String {
    switch self {
    case .hash: "with its `#` and all that follows. Node ends the value at the `#`"
    case .reference: "the `keygate://` text itself. Only --env-file looks the secret up"
    case .nearReference:
      "as text, though it looks like a reference. One is the whole value, as in keygate://NAME, in straight quotes or none"
    case .placeholder(let placeholder):
      "as text, though it is a placeholder of \(placeholder.tool). KeyGate does not look that up"
    case .curlyQuotes: "with its curly quotes. Only straight ones quote a value"
    case .repeated: "from the last of several lines with that name"
    case .comment: "without what looks like a comment. Go takes some of that for the value"
    case .variable:
      "with its `$` as written. Go and Compose put a variable's value there, as --expand does"
    case .backticks: "without its backticks, as Node reads it. Go and Compose keep them"
    case .leadingBacktick: "with its backticks. Node may read only what is between the first two"
    case .escape:
      #"with escapes such as \t, \" and \\ as one character each. Node keeps the backslash"#
    case .singleQuotedEscape: #"with \' and \\ as one character each. Node keeps the backslash"#
    }
  }
}
