extension String {
  /// The text with every control, invisible and direction-changing character spelled out, so
  /// that it stays text in a terminal or a log.
  package var escaped: String {
    var result = ""
    for scalar in unicodeScalars {
      switch scalar {
      case "\n": result += "\\n"
      case "\t": result += "\\t"
      case "\r": result += "\\r"
      case " "..."~": result.unicodeScalars.append(scalar)
      default:
        switch scalar.properties.generalCategory {
        case .control, .format, .lineSeparator, .paragraphSeparator:
          result += "\\u{\(String(scalar.value, radix: 16, uppercase: true))}"
        default: result.unicodeScalars.append(scalar)
        }
      }
    }
    return result
  }

  /// The text cut to `limit` Unicode scalars, saying so when it is cut.
  package func shortened(to limit: Int) -> String {
    let excess = unicodeScalars.count - limit
    guard excess > 0 else { return self }
    return String(unicodeScalars.prefix(limit)) + "... [shortened: \(excess) more characters]"
  }

  /// Whether every byte is an ASCII letter, a digit or one of `others`.
  package func isAlphanumeric(or others: String) -> Bool {
    utf8.allSatisfy { $0.isAlphanumeric || others.utf8.contains($0) }
  }

  /// The text as one word of a POSIX shell command.
  package var shellQuoted: String {
    if !isEmpty, isAlphanumeric(or: "_-./:=@%+,") { return self }
    // By scalar, since a quote followed by a combining mark is not the character "'".
    return "'" + unicodeScalars.map { $0 == "'" ? "'\\''" : String($0) }.joined() + "'"
  }
}

extension UInt8 {
  package var hexText: String { (self < 16 ? "0" : "") + String(self, radix: 16) }
  package var isDigit: Bool { (0x30...0x39).contains(self) }
  package var isAlphanumeric: Bool { isDigit || (0x61...0x7a).contains(self | 0x20) }
}

extension [UInt8] {
  /// Any bytes as one printable word of a shell command.
  package var shellQuoted: String {
    if let text = String(validating: self, as: UTF8.self), text.escaped == text {
      return text.shellQuoted
    }
    let spelled = map { byte in
      let isPlain = (0x20...0x7e).contains(byte) && !"\\'".utf8.contains(byte)
      return isPlain ? String(UnicodeScalar(byte)) : "\\x" + byte.hexText
    }
    return "$'\(spelled.joined())'"
  }

  /// A process's arguments, as /proc/PID/cmdline has them, the way a shell would spell them.
  package var spelledAsCommand: String {
    let words = dropLast(last == 0 ? 1 : 0).split(separator: 0, omittingEmptySubsequences: false)
    return words.map { Array($0).shellQuoted }.joined(separator: " ")
  }
}
