import FoundationEssentials
import KeyGateOS
import KeyGateProof
import KeyGateVault

/// Reads a `.env` file as python-dotenv does, with no variable expansion, and with backticks as
/// quotes.
package struct DotEnv {
  package static let entryLimit = 100_000
  /// After a name, it says that the value is in base64.
  static let base64Mark = ":base64"

  private var rest: Slice<UnsafeRawBufferPointer>
  private var line = 1
  private let folder: String

  /// `folder` goes before each name.
  package static func parse(_ text: SecretBytes, path: String, folder: String = "") throws
    -> DotEnvFile
  {
    DotEnvFile(try entries(in: text, path: path, folder: folder), path: path)
  }

  /// Every line that sets a name, in the file's order.
  package static func entries(in text: SecretBytes, path: String, folder: String = "") throws
    -> [DotEnvEntry]
  {
    try text.withUnsafeBytes { bytes in
      var reader = DotEnv(
        rest: bytes.dropFirst(bytes.starts(with: byteOrderMark) ? 3 : 0), folder: folder)
      var entries: [DotEnvEntry] = []
      while reader.skipToEntry() {
        guard entries.count < entryLimit else { throw KeyGateError.tooManyEntries(in: path) }
        let line = reader.line
        let start = reader.rest
        do throws(Fault) {
          let entry = Result { () throws(Fault) in try reader.entry() }
          guard isText(start[..<reader.rest.startIndex]) else { throw .notText }
          entries.append(try entry.get())
        } catch {
          // The line itself is never shown: it may hold a secret.
          throw KeyGateError(
            .invalidInput, "\(path), line \(line): \(error.cause). None of the file was used.",
            hint: error.fix)
        }
      }
      return entries
    }
  }

  private struct Fault: Error {
    let cause: String
    let fix: String
    static let notText = Fault(cause: "this is not UTF-8 text", fix: "Save the file as UTF-8.")
  }

  private mutating func entry() throws(Fault) -> DotEnvEntry {
    var entry = DotEnvEntry(line: line)
    if rest.starts(with: "export".utf8), rest.dropFirst(6).first.map(isBlank) == true {
      rest = rest.dropFirst(6)
      skipBlanks()
    }
    let isNameQuoted = rest.first == UInt8(ascii: "\"")
    let name = try name(of: &entry)
    skipBlanks()
    guard rest.first == UInt8(ascii: "=") else {
      throw Fault(
        cause: "there is no `=` after the name", fix: "Write NAME=value, or start the line with #.")
    }
    rest.removeFirst()
    try readValue(into: &entry)
    if entry.base64Mark != nil {
      guard let bytes = Data(base64Encoded: entry.value.unprotectedText) else {
        throw Fault(cause: "the value is not base64", fix: "Export the secret again.")
      }
      entry.value = SecretBytes(bytes)
    } else {
      entry.doubt = DotEnvDoubt(aboutMeaningOf: entry.value) ?? entry.doubt
    }
    entry.name = name.isEmpty ? "" : folder + name
    // Otherwise a stray line, such as a URL with a query, would become a secret.
    guard isNameQuoted || name.isPlainSecretName else {
      throw Fault(
        cause: "the name cannot be a secret's",
        fix: "Put double quotes around a name that has more than A-Z, a-z, 0-9 and _ . - /.")
    }
    do { try VaultContents.check(name: entry.name, value: entry.value) } catch {
      let error = KeyGateError(error)
      let cause =
        error.code == .limitExceeded ? "the value is over 1 MiB" : "the name cannot be a secret's"
      throw Fault(cause: cause, fix: error.hint)
    }
    return entry
  }

  /// Reads the name, and notes any `:base64` after it.
  private mutating func name(of entry: inout DotEnvEntry) throws(Fault) -> String {
    var quotedPart = ""
    if rest.first == UInt8(ascii: "\"") {
      quotedPart = try quoted(by: rest.removeFirst()).value.unprotectedText
    }
    var word = take { !isBlank($0) && !"=#\r\n".utf8.contains($0) }
    if word.count > 2, word.first == 0x27, word.last == 0x27 { word = word.dropFirst().dropLast() }
    let ending = word.suffix(Self.base64Mark.utf8.count)
    if ending.elementsEqual(Self.base64Mark.utf8) {
      entry.base64Mark = ending.indices
      word = word[..<ending.startIndex]
    }
    return quotedPart + String(decoding: word, as: UTF8.self)
  }

  private mutating func readValue(into entry: inout DotEnvEntry) throws(Fault) {
    let hadBlank = skipBlanks()
    let start = rest
    if let value = backticked() {
      entry.value = value
      entry.quoting = .backticks
      entry.written = start.dropFirst().prefix { $0 != UInt8(ascii: "`") }.indices
      entry.doubt = .backticks
      return
    }
    if let quote = rest.first, "'\"".utf8.contains(quote) {
      (entry.value, entry.literalBackslashes) = try quoted(by: rest.removeFirst())
      let written = start[..<rest.startIndex].dropFirst().dropLast()
      guard skipToEndOfValue() else {
        throw Fault(
          cause: "text follows the closing quote",
          fix: "Put a backslash before a quote inside a value.")
      }
      entry.quoting = quote == UInt8(ascii: "'") ? .single : .double
      entry.written = written.indices
      entry.doubt = DotEnvDoubt(about: written, quotedBy: quote)
      return
    }
    var text = takeLine()
    let comment = text.indices.first {
      text[$0] == UInt8(ascii: "#") && ($0 == text.startIndex ? hadBlank : isBlank(text[$0 - 1]))
    }
    let dropped = text[(comment ?? text.endIndex)...]
    text = text[..<dropped.startIndex]
    while text.last.map(isBlank) == true { text.removeLast() }
    entry.value = SecretBytes(text)
    entry.written = text.indices
    entry.doubt =
      DotEnvDoubt(about: text, quotedBy: nil)
      ?? DotEnvDoubt(aboutComment: dropped, isValueEmpty: text.isEmpty)
  }

  /// Backticks quote only a whole value, and know no escapes. Any other backtick is text.
  private mutating func backticked() -> SecretBytes? {
    let backtick = UInt8(ascii: "`")
    var reader = self
    guard reader.rest.popFirst() == backtick else { return nil }
    let value = SecretBytes()
    while true {
      value.append(reader.take { $0 != backtick && $0 != 0x0a && $0 != 0x0d })
      guard reader.skipLineEnding() else { break }
      value.append("\n".utf8)
    }
    guard reader.rest.popFirst() == backtick, reader.skipToEndOfValue() else { return nil }
    self = reader
    return value
  }

  /// Whether only a comment or the line's end follows.
  private mutating func skipToEndOfValue() -> Bool {
    skipBlanks()
    return rest.first.map("#\r\n".utf8.contains) ?? true
  }

  private mutating func quoted(by quote: UInt8) throws(Fault) -> (
    value: SecretBytes, literalBackslashes: Set<Int>
  ) {
    let escapes =
      quote == UInt8(ascii: "'")
      ? zip("\\'".utf8, "\\'".utf8)
      : zip("\\'\"abfnrtv".utf8, "\\'\"\u{7}\u{8}\u{c}\n\r\t\u{b}".utf8)
    let value = SecretBytes()
    var literalBackslashes = Set<Int>()
    while true {
      value.append(take { $0 != quote && $0 != UInt8(ascii: "\\") && $0 != 0x0a && $0 != 0x0d })
      if skipLineEnding() {
        value.append("\n".utf8)
        continue
      }
      guard let byte = rest.popFirst() else {
        throw Fault(cause: "a quote opens and never closes", fix: "Add the closing quote.")
      }
      if byte == quote { return (value, literalBackslashes) }
      let meaning = escapes.first { $0.0 == rest.first }?.1
      if meaning != nil { rest.removeFirst() }
      if meaning == byte, rest.first == UInt8(ascii: "$") { literalBackslashes.insert(value.count) }
      value.append(CollectionOfOne(meaning ?? byte))
    }
  }

  /// Passes blank lines and comments. False at the end of the file.
  private mutating func skipToEntry() -> Bool {
    repeat {
      skipBlanks()
      if rest.first == UInt8(ascii: "#") { _ = takeLine() }
    } while skipLineEnding()
    return !rest.isEmpty
  }

  private mutating func skipLineEnding() -> Bool {
    guard rest.first == 0x0d || rest.first == 0x0a else { return false }
    if rest.removeFirst() == 0x0d, rest.first == 0x0a { rest.removeFirst() }
    line += 1
    return true
  }

  @discardableResult
  private mutating func skipBlanks() -> Bool { !take(while: isBlank).isEmpty }

  private mutating func takeLine() -> Slice<UnsafeRawBufferPointer> {
    take { $0 != 0x0a && $0 != 0x0d }
  }

  private mutating func take(while isWanted: (UInt8) -> Bool) -> Slice<UnsafeRawBufferPointer> {
    let taken = rest.prefix(while: isWanted)
    rest = rest[taken.endIndex...]
    return taken
  }
}

private func isBlank(_ byte: UInt8) -> Bool {
  byte == 0x20 || byte == 0x09 || byte == 0x0b || byte == 0x0c
}

extension KeyGateError {
  static func tooManyEntries(in path: String) -> Self {
    Self(
      .limitExceeded, "\(path) has more than 100,000 entries. None of it was used.",
      hint: "Check that it is the right file, or import it in parts.")
  }
}
