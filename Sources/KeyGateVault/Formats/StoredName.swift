import FoundationEssentials
import KeyGateOS

/// How the vault's text spells a secret's name: as one word of printable ASCII with no colon.
///
/// KeyGate 1.1.0 allows no `%` in a name, but reads any such word. So it keeps these secrets and
/// passes them on in a sync, and the format needs no new version.
enum StoredName {
  /// With an `OverflowEntry`'s suffix and a length, a line must stay under 256 bytes.
  private static let sizeLimit = 200
  private static let base64Mark = "%%"

  /// A byte that the text cannot hold is `%` and two hexadecimal digits. A name that grows too long
  /// that way is in base64.
  static func word(for name: String) -> String {
    guard !name.isPlainSecretName, name.isSecretName else { return name }
    let spelled = name.utf8.map { byte in
      let standsForItself = (0x21...0x7e).contains(byte) && !"%:".utf8.contains(byte)
      return standsForItself ? String(UnicodeScalar(byte)) : "%" + byte.hexText
    }
    let word = spelled.joined()
    return word.count <= sizeLimit ? word : base64Mark + Data(name.utf8).base64EncodedString()
  }

  /// Gives each history the name that its word stands for.
  static func restore(in histories: inout [String: SecretHistory]) {
    let words = histories.keys.filter { $0.utf8.contains(UInt8(ascii: "%")) }
    let spelled = words.map { (word: $0, history: histories.removeValue(forKey: $0)) }
    for (word, history) in spelled {
      // An accent has two forms in Unicode, so two words can be one name.
      histories[name(for: word), default: SecretHistory()].merge(history?.versions ?? [])
    }
  }

  /// A word that KeyGate cannot have written stands for itself.
  private static func name(for word: String) -> String {
    guard let name = String(validating: bytes(of: word), as: UTF8.self), name.isSecretName,
      self.word(for: name) == word
    else { return word }
    return name
  }

  private static func bytes(of word: String) -> [UInt8] {
    if word.hasPrefix(base64Mark) {
      return Array(Data(base64Encoded: String(word.dropFirst(base64Mark.count))) ?? Data())
    }
    let parts = word.split(separator: "%", omittingEmptySubsequences: false)
    var bytes = Array(parts[0].utf8)
    for part in parts.dropFirst() {
      bytes.append(UInt8(part.prefix(2), radix: 16) ?? 0)
      bytes += part.dropFirst(2).utf8
    }
    return bytes
  }
}
