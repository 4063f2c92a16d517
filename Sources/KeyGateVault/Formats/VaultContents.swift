import KeyGateModel
import KeyGateOS

/// The vault's plaintext. It is text that a person can read after `age -d`, and is parsed in
/// place so that values exist only in memory that gets wiped. docs/formats.md has the grammar.
package struct VaultContents: Sendable {
  struct Reader: Equatable {
    let keyID: String
    let recipient: String
  }

  private struct Value {
    let bytes: SecretBytes
    let range: Range<Int>
  }

  package static let valueLimit = 1 << 20
  package static let sizeLimit = 64 << 20
  /// age adds its header and 16 bytes to each 64 KiB.
  static let fileLimit = sizeLimit + (1 << 20)
  private static let version = 1

  package let policy: Policy
  var recoveryRecipient: String
  var readers: [Reader] = []
  private var values: [String: Value] = [:]
  /// Lines of a kind that a later release added. They are written back as they were.
  private var unknownLines: [String] = []

  package init(policy: Policy, recoveryRecipient: String) {
    self.policy = policy
    self.recoveryRecipient = recoveryRecipient
  }

  package var names: [String] { values.keys.sorted() }

  package func value(of name: String) throws -> SecretBytes {
    guard let value = values[name] else { throw missing(name) }
    return value.bytes.withUnsafeBytes { SecretBytes($0[value.range]) }
  }

  package mutating func set(_ name: String, to value: SecretBytes) {
    values[name] = Value(bytes: value, range: 0..<value.count)
  }

  package mutating func remove(_ name: String) throws {
    guard values.removeValue(forKey: name) != nil else { throw missing(name) }
  }

  package static func check(name: String, value: SecretBytes? = nil) throws {
    guard (1...128).contains(name.utf8.count), name.first != "-",
      name.isAlphanumeric(or: "_.-/")
    else {
      throw KeyGateError(
        .usage, "\(name.quoted) cannot be a secret's name.",
        hint: "Use 1 to 128 of A-Z, a-z, 0-9 and _ . - /, not starting with a dash.")
    }
    guard value?.count ?? 0 <= valueLimit else {
      throw KeyGateError(
        .limitExceeded, "The value of \(name.quoted) is over the limit of 1 MiB.",
        hint: "Encrypt large files with age, and keep their identity here.")
    }
  }

  package func serialized() throws -> SecretBytes {
    let text = SecretBytes(
      "keygate-vault \(Self.version)\npolicy \(policy.rawValue)\nrecovery \(recoveryRecipient)\n")
    for reader in readers { text.append("reader \(reader.keyID) \(reader.recipient)\n".utf8) }
    for line in unknownLines { text.append("\(line)\n".utf8) }
    for name in names {
      let value = values[name]!
      text.append("secret \(name) \(value.range.count)\n".utf8)
      value.bytes.withUnsafeBytes { text.append($0[value.range]) }
      text.append(CollectionOfOne(0x0a))
      guard text.count <= Self.sizeLimit else {
        throw KeyGateError(
          .limitExceeded, "The vault would pass its limit of 64 MiB, so nothing was changed.",
          hint: "Remove secrets that you no longer need.")
      }
    }
    return text
  }

  package init(parsing text: SecretBytes, path: String) throws {
    var position = 0
    let damaged = KeyGateError.unreadable(path, "it does not hold a KeyGate vault")
    func nextLine() throws -> [String] {
      try text.withUnsafeBytes { bytes in
        guard let end = bytes[position...].prefix(256).firstIndex(of: 0x0a),
          bytes[position..<end].allSatisfy({ 0x20...0x7e ~= $0 })
        else { throw damaged }
        defer { position = end + 1 }
        return bytes[position..<end].split(separator: 0x20).map {
          String(decoding: $0, as: UTF8.self)
        }
      }
    }
    func field(_ name: String) throws -> String {
      let words = try nextLine()
      guard words.count == 2, words[0] == name else { throw damaged }
      return words[1]
    }

    guard let version = Int(try field("keygate-vault")), version >= 1 else { throw damaged }
    guard version == Self.version else { throw KeyGateError.tooNew(path, version: version) }
    guard let policy = Policy(rawValue: try field("policy")) else { throw damaged }
    self.init(policy: policy, recoveryRecipient: try field("recovery"))
    while position < text.count {
      let start = position
      let words = try nextLine()
      if let kind = words.first, !["reader", "secret"].contains(kind) {
        let line = text.withUnsafeBytes {
          String(decoding: $0[start..<position - 1], as: UTF8.self)
        }
        unknownLines.append(line)
        continue
      }
      guard words.count == 3 else { throw damaged }
      if words[0] == "reader" {
        readers.append(Reader(keyID: words[1], recipient: words[2]))
        continue
      }
      guard words[0] == "secret", let size = Int(words[2]),
        (0..<text.count - position).contains(size),
        text.withUnsafeBytes({ $0[position + size] }) == 0x0a, values[words[1]] == nil
      else { throw damaged }
      values[words[1]] = Value(bytes: text, range: position..<position + size)
      position += size + 1
    }
  }

  private func missing(_ name: String) -> KeyGateError {
    KeyGateError(
      .notFound, "No secret is named \(name.quoted).",
      hint: name.closest(among: names).map { "Did you mean \($0.quoted)?" }
        ?? "`keygate secret list` shows the names.")
  }
}
