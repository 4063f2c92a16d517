import FoundationEssentials
import KeyGateCrypto

/// One record of an age file's header, or one message between age and a plugin.
package struct AgeStanza: Equatable, Sendable {
  package let type: String
  package let arguments: [String]
  package let body: [UInt8]

  package init(_ type: String, _ arguments: [String] = [], body: [UInt8] = []) {
    self.type = type
    self.arguments = arguments
    self.body = body
  }

  package init(_ key: WrappedFileKey) {
    self.init("X25519", [Self.encode(key.share)], body: key.body)
  }

  /// The file's key, if this is a sound stanza for a plain `age1` recipient.
  package var native: WrappedFileKey? {
    guard type == "X25519", arguments.count == 1, let share = Self.decode(arguments[0]) else {
      return nil
    }
    return WrappedFileKey(share: share, body: body)
  }

  /// The same for a recipient of age-plugin-fido2-hmac, which names its identity. Version 1 and
  /// post-quantum stanzas give nil.
  package var fido2Hmac: (identity: Fido2HmacIdentity, key: WrappedFileKey)? {
    let parts = arguments.compactMap(Self.decode)
    guard type == "fido2-hmac", arguments.count == 5, parts.count == 5,
      parts[0] == Fido2HmacIdentity.version,
      parts[2].count == 1, parts[3].count == 32,
      let identity = Fido2HmacIdentity(parts[0] + parts[2] + parts[3] + parts[4]),
      let key = WrappedFileKey(share: parts[1], body: body)
    else { return nil }
    return (identity, key)
  }

  /// age's base64 has no padding.
  package static func decode(_ text: String) -> [UInt8]? {
    Data(base64Encoded: text + String(repeating: "=", count: -text.utf8.count & 3)).map(Array.init)
  }

  private static func encode(_ bytes: [UInt8]) -> String {
    Data(bytes).base64EncodedString().filter { $0 != "=" }
  }

  /// As it is sent. The body ends with a line that is shorter than 64 columns, even an empty one.
  package var text: String {
    let encoded = Array(Self.encode(body).utf8)
    let lines = stride(from: 0, through: encoded.count, by: 64).map {
      String(decoding: encoded[$0...].prefix(64), as: UTF8.self)
    }
    return ([(["->", type] + arguments).joined(separator: " ")] + lines).map { $0 + "\n" }.joined()
  }

  /// Reads one from lines with no newline. Nil if they end first, or are no stanza.
  package init?(readingLines nextLine: () throws -> String?) rethrows {
    guard let words = try nextLine()?.split(separator: " ").map(String.init), words.count > 1,
      words[0] == "->"
    else {
      return nil
    }
    var encoded = ""
    while true {
      guard let line = try nextLine(), line.utf8.count <= 64 else { return nil }
      encoded += line
      if line.utf8.count < 64 { break }
    }
    guard let body = Self.decode(encoded) else { return nil }
    self.init(words[1], Array(words.dropFirst(2)), body: body)
  }
}
