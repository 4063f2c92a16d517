import CCrypto
import FoundationEssentials
import Glibc
import KeyGateOS
import KeyGateProcess

/// What `known_hosts` files say of one host key.
package struct KnownHosts {
  private static let sizeLimit = 16 << 20

  private let certificate: HostCertificate?
  /// The host fields of the lines that have the key.
  private var listing: [String] = []
  /// Those of the lines that trust the authority of its certificate.
  private var certifying: [String] = []
  private var isRevoked = false

  /// A file that cannot be read says nothing.
  package init(of key: SSHPublicKey, inFiles paths: [String]) {
    self.init(of: key, in: paths.compactMap { regularFile(at: $0, limit: Self.sizeLimit) })
  }

  package init(of key: SSHPublicKey, in files: [[UInt8]]) {
    certificate = HostCertificate(key)
    let own = key.plain.map(Self.base64)
    let authority = certificate.map { Self.base64($0.authority) }
    for line in files.flatMap({ $0.trimmingPrefix(byteOrderMark).split(separator: 0x0a) }) {
      var fields = line.split { $0 <= UInt8(ascii: " ") }[...]
      let marker = fields.first?.first == UInt8(ascii: "@") ? fields.popFirst() : nil
      guard let hosts = fields.first, hosts.first != UInt8(ascii: "#"),
        let listed = fields.dropFirst(2).first, listed == own || listed == authority
      else { continue }
      switch marker.map(Self.text) {
      case nil where listed == own: listing.append(Self.text(hosts))
      case "@cert-authority" where listed == authority: certifying.append(Self.text(hosts))
      case "@revoked": isRevoked = true
      default: break
      }
    }
  }

  /// The first of `names` under which the key is known.
  ///
  /// A host with a port other than 22 is `[host]:port`.
  package func name(among names: [String]) -> String? {
    guard !isRevoked else { return nil }
    return names.first { name in
      let host = String(name.trimmingPrefix("[").prefix { $0 != "]" })
      return listing.contains { Self.field($0, has: name) }
        || certificate?.isFor(host: host) == true
          && certifying.contains { Self.field($0, has: name) }
    }
  }

  /// A name for a host that nobody has named. It must be spelled out, in the files or the certificate,
  /// or be one of `guesses` and hashed. A pattern such as `*` would bear out any guess.
  package func name(guessing guesses: [String]) -> String? {
    let listed = listing.flatMap { $0.split(separator: ",").map(String.init) }
    let spelled = (listed + (certificate?.principals ?? [])).filter {
      !$0.contains(where: "|*?!".contains)
    }
    let hashed = listing.filter { $0.hasPrefix("|") }
    let found = guesses.first { guess in hashed.contains { Self.field($0, has: guess) } }
    return name(among: spelled + (found.map { [$0] } ?? []))
  }

  private static func field(_ field: String, has name: String) -> Bool {
    let name = name.lowercased()
    guard !field.hasPrefix("|") else { return hashedField(field, has: name) }
    let patterns = field.lowercased().split(separator: ",").map(String.init)
    let excluded = patterns.filter { $0.hasPrefix("!") }.map { String($0.dropFirst()) }
    return patterns.contains(where: name.matches) && !excluded.contains(where: name.matches)
  }

  /// Such a field is `|1|SALT|HASH`, where the hash is the name's HMAC-SHA1.
  private static func hashedField(_ field: String, has name: String) -> Bool {
    let parts = field.split(separator: "|").map(String.init)
    guard parts.count == 3, parts[0] == "1", let salt = Data(base64Encoded: parts[1]) else {
      return false
    }
    var hash = [UInt8](repeating: 0, count: 20)
    let bytes = Array(name.utf8)
    let made = HMAC(EVP_sha1(), Array(salt), Int32(salt.count), bytes, bytes.count, &hash, nil)
    return made != nil && Data(hash) == Data(base64Encoded: parts[2])
  }

  private static func base64(_ key: [UInt8]) -> ArraySlice<UInt8> {
    ArraySlice(Data(key).base64EncodedString().utf8)
  }

  private static func text(_ bytes: ArraySlice<UInt8>) -> String {
    String(decoding: bytes, as: UTF8.self)
  }
}

extension String {
  /// In SSH's patterns, only `*` and `?` are special.
  func matches(sshPattern pattern: String) -> Bool {
    let literalBrackets = pattern.replacing("\\", with: "\\\\").replacing("[", with: "\\[")
    return !utf8.contains(0) && !pattern.utf8.contains(0) && fnmatch(literalBrackets, self, 0) == 0
  }
}
