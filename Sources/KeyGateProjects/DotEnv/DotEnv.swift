import FoundationEssentials
import KeyGateOS
import KeyGateProof
import KeyGateVault

/// Reads a `.env` file as python-dotenv does, with no variable expansion, and with backticks as
/// quotes.
package struct DotEnv {
  package static let entryLimit = 100_000
  /// After a name, it says that the value is in base64. No name holds a colon.
  static let base64Mark = ":base64"

  private var rest: Slice<UnsafeRawBufferPointer>
  private var line = 1
  private let folder: String

  /// A later line wins over an earlier one of the same name, as in a shell. `folder` goes before each name.
  package static func parse(_ text: SecretBytes, path: String, folder: String = "") throws
    -> DotEnvFile
  {
    try text.withUnsafeBytes { bytes in
      var reader = DotEnv(
        rest: bytes.dropFirst(bytes.starts(with: byteOrderMark) ? 3 : 0), folder: folder)
      var file = DotEnvFile(path: path)
      var count = 0
      while reader.skipToEntry() {
        count += 1
        guard count <= entryLimit else {
          throw KeyGateError.tooManyEntries(in: path)
        }
        let line = reader.line
        let start = reader.rest
        do throws(Fault) {
          let entry = Result { () throws(Fault) in try reader.entry() }
          guard isText(start[..<reader.rest.startIndex]) else { throw .notText }
          let (name, value, ownDoubt) = try entry.get()
          let doubt = ownDoubt ?? (file.secrets[name]?.matches(value) == false ? .repeated : nil)
          file.secrets[name] = value
          file.doubtsByName[name] = doubt.map { .init(name: name, line: line, kind: $0) }
        } catch {
          // The line itself is never shown: it may hold a secret.
          throw KeyGateError(
            .invalidInput, "\(path), line \(line): \(error.cause). None of the file was used.",
            hint: error.fix)
        }
      }
      return file
    }
  }

  private struct Fault: Error {
    let cause: String
    let fix: String
    static let notText = Fault(cause: "this is not UTF-8 text", fix: "Save the file as UTF-8.")
  }

  private static func isText(_ bytes: some Collection<UInt8>) -> Bool {
    !bytes.contains(0)
      && !transcode(bytes.makeIterator(), from: UTF8.self, to: UTF8.self, stoppingOnError: true) {
        _ in
      }
  }

  private mutating func entry() throws(Fault) -> (String, SecretBytes, DotEnvDoubt?) {
    if rest.starts(with: "export".utf8), rest.dropFirst(6).first.map(isBlank) == true {
      rest = rest.dropFirst(6)
      skipBlanks()
    }
    var word = take { !isBlank($0) && !"=#\r\n".utf8.contains($0) }
    if word.count > 2, word.first == 0x27, word.last == 0x27 { word = word.dropFirst().dropLast() }
    skipBlanks()
    guard rest.first == UInt8(ascii: "=") else {
      throw Fault(
        cause: "there is no `=` after the name", fix: "Write NAME=value, or start the line with #.")
    }
    rest.removeFirst()
    var (value, doubt) = try value()
    if word.suffix(Self.base64Mark.utf8.count).elementsEqual(Self.base64Mark.utf8) {
      word = word.dropLast(Self.base64Mark.utf8.count)
      guard let bytes = Data(base64Encoded: value.unprotectedText) else {
        throw Fault(cause: "the value is not base64", fix: "Export the secret again.")
      }
      value = SecretBytes(bytes)
    } else {
      doubt = DotEnvDoubt(aboutMeaningOf: value) ?? doubt
    }
    let name = word.isEmpty ? "" : folder + String(decoding: word, as: UTF8.self)
    do { try VaultContents.check(name: name, value: value) } catch {
      let error = KeyGateError(error)
      let cause =
        error.code == .limitExceeded ? "the value is over 1 MiB" : "the name cannot be a secret's"
      throw Fault(cause: cause, fix: error.hint)
    }
    return (name, value, doubt)
  }

  private mutating func value() throws(Fault) -> (SecretBytes, DotEnvDoubt?) {
    let hadBlank = skipBlanks()
    if let value = backticked() { return (value, .backticks) }
    if let quote = rest.first, "'\"".utf8.contains(quote) {
      rest.removeFirst()
      let start = rest
      let value = try quoted(by: quote)
      let written = start[..<(rest.startIndex - 1)]
      guard skipToEndOfValue() else {
        throw Fault(
          cause: "text follows the closing quote",
          fix: "Put a backslash before a quote inside a value.")
      }
      return (value, DotEnvDoubt(about: written, quotedBy: quote))
    }
    var text = takeLine()
    let comment = text.indices.first {
      text[$0] == UInt8(ascii: "#") && ($0 == text.startIndex ? hadBlank : isBlank(text[$0 - 1]))
    }
    let dropped = text[(comment ?? text.endIndex)...]
    text = text[..<dropped.startIndex]
    while text.last.map(isBlank) == true { text.removeLast() }
    let doubt =
      DotEnvDoubt(about: text, quotedBy: nil)
      ?? DotEnvDoubt(aboutComment: dropped, isValueEmpty: text.isEmpty)
    return (SecretBytes(text), doubt)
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

  private mutating func quoted(by quote: UInt8) throws(Fault) -> SecretBytes {
    let escapes =
      quote == UInt8(ascii: "'")
      ? zip("\\'".utf8, "\\'".utf8)
      : zip("\\'\"abfnrtv".utf8, "\\'\"\u{7}\u{8}\u{c}\n\r\t\u{b}".utf8)
    let value = SecretBytes()
    while true {
      value.append(take { $0 != quote && $0 != UInt8(ascii: "\\") && $0 != 0x0a && $0 != 0x0d })
      if skipLineEnding() {
        value.append("\n".utf8)
        continue
      }
      guard let byte = rest.popFirst() else {
        throw Fault(cause: "a quote opens and never closes", fix: "Add the closing quote.")
      }
      if byte == quote { return value }
      let meaning = escapes.first { $0.0 == rest.first }?.1
      if meaning != nil { rest.removeFirst() }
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
