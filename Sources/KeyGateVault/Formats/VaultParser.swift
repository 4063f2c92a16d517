import FoundationEssentials
import KeyGateOS
import KeyGateProof

extension VaultContents {
  /// Reads the plaintext of any format version. The values stay where they are in `text`.
  package init(parsing text: SecretBytes, path: String) throws {
    self = try text.withUnsafeBytes { bytes in
      var parser = VaultParser(text: text, bytes: bytes, path: path)
      return try parser.contents()
    }
  }
}

/// Format 1 is format 2 with no stamps, no history and fewer kinds of line, so this reads both.
private struct VaultParser {
  let text: SecretBytes
  let bytes: UnsafeRawBufferPointer
  let path: String
  var position = 0
  var version = 0

  private var damaged: KeyGateError { .unreadable(path, "it does not hold a KeyGate vault") }

  mutating func contents() throws -> VaultContents {
    guard let version = Int(try field("keygate-vault")), version >= 1 else { throw damaged }
    guard version <= VaultText.version else { throw KeyGateError.tooNew(path, version: version) }
    self.version = version
    guard let name = Policy(rawValue: try field("policy")) else { throw damaged }
    let policy = try stamped(name)
    let recovery = try stamped(field("recovery"))
    var contents = VaultContents(policy: policy.value, recoveryRecipient: recovery.value)
    contents.access = AccessList(policy: policy, recovery: recovery)
    // A short secret takes about 100 bytes.
    contents.histories.reserveCapacity(min(bytes.count / 100, 10_000))
    while position < bytes.count { try readItem(into: &contents) }
    OverflowEntry.gather(in: &contents.histories)
    StoredName.restore(in: &contents.histories)
    return contents
  }

  private mutating func readItem(into contents: inout VaultContents) throws {
    let start = position
    let words = try nextWords()
    let isFormat1 = version == 1
    func expect(_ count: Int) throws {
      guard words.count == count else { throw damaged }
    }
    switch words.first {
    case "secret", "earlier":
      try expect(3)
      let value = SecretHistory.Value(buffer: text, range: try block(ofSize: words[2]))
      try add(value, to: &contents.histories[words[1], default: SecretHistory()])
    case "gone":
      try expect(2)
      try add(nil, to: &contents.histories[words[1], default: SecretHistory()])
    case "reader":
      try expect(isFormat1 ? 3 : 4)
      guard let standing = isFormat1 ? .unstated : AccessList.Standing(rawValue: words[2]) else {
        throw damaged
      }
      let reader = AccessList.Reader(keyID: words[1], recipient: words[words.count - 1])
      let order = Int64(contents.access.standings.count)
      contents.access.standings[reader] = try stamped(standing, orAt: order)
    case "key":
      try expect(3)
      contents.access.sharedKeys[words[1]] = try stamped(Data(bytes[block(ofSize: words[2])]))
    case "removed-key":
      try expect(2)
      contents.access.removeKeys([words[1]])
    case "origin":
      try expect(2)
      contents.origin = words[1]
    case "includes":
      try expect(2)
      contents.includedCopies.insert(words[1])
    case nil: throw damaged
    default:
      contents.unknownLines.append(String(decoding: bytes[start..<position - 1], as: UTF8.self))
    }
  }

  private mutating func add(_ value: SecretHistory.Value?, to history: inout SecretHistory) throws {
    let stored = try nextStamp()
    if let newer = history.versions.last {
      guard let stored, stored < newer.stamp,
        history.versions.count < OverflowEntry.changesUnderOwnName
      else {
        throw damaged
      }
    }
    let stamp = try stored ?? Stamp(forUndated: value?.copy ?? SecretBytes())
    history.versions.append(SecretHistory.Version(stamp: stamp, value: value))
  }

  private mutating func stamped<Value>(_ value: Value, orAt time: Int64 = 0) throws -> Stamped<
    Value
  > {
    Stamped(value: value, stamp: try nextStamp() ?? Stamp(at: time, after: nil))
  }

  /// Nil in format 1, and for a line that somebody added by hand.
  private mutating func nextStamp() throws -> Stamp? {
    guard bytes[position...].starts(with: "stamp ".utf8) else { return nil }
    let words = try nextWords()
    guard words.count == 3, let time = Int64(words[1]),
      (0..<1 << 60).contains(time),
      let id = UInt32(words[2])
    else { throw damaged }
    return Stamp(time: time, id: id)
  }

  /// Passes bytes that may be anything, and the newline after them.
  private mutating func block(ofSize word: String) throws -> Range<Int> {
    guard let size = Int(word), (0..<bytes.count - position).contains(size),
      bytes[position + size] == 0x0a
    else { throw damaged }
    defer { position += size + 1 }
    return position..<position + size
  }

  private mutating func field(_ name: String) throws -> String {
    let words = try nextWords()
    guard words.count == 2, words[0] == name else { throw damaged }
    return words[1]
  }

  private mutating func nextWords() throws -> [String] {
    var words: [String] = []
    words.reserveCapacity(4)
    var start = position
    for index in position..<min(position + 256, bytes.count) {
      let byte = bytes[index]
      if (0x21...0x7e).contains(byte) { continue }
      guard byte == 0x20 || byte == 0x0a else { break }
      if index > start {
        words.append(
          String(decoding: UnsafeRawBufferPointer(rebasing: bytes[start..<index]), as: UTF8.self))
      }
      start = index + 1
      if byte == 0x0a {
        position = start
        return words
      }
    }
    throw damaged
  }
}
