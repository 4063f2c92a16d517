import KeyGateOS
import KeyGateProof
import KeyGateVault

/// What codes are made from: an `otpauth://` line of a secret, or a whole secret in base32.
package struct OneTimeSeed {
  /// The hash of the HMAC.
  enum Hash: String { case sha1, sha256, sha512 }

  private typealias Bytes = Slice<UnsafeRawBufferPointer>

  private struct Fault: Error { let cause: String }

  /// 80 bits, the least that services hand out. Many a short password is base32 by chance.
  private static let shortestBareKey = 10
  private static let scheme = "otpauth://"

  private(set) var key = SecretBytes()
  private(set) var hash = Hash.sha1
  /// The number of digits.
  private(set) var length = 6
  /// In seconds.
  private(set) var period = 30

  package init(in value: SecretBytes, named name: String) throws {
    do throws(Fault) { try read(value) } catch {
      throw KeyGateError(
        .invalidInput, "\(name.quoted) gives no code: \(error.cause).",
        hint: "Put one otpauth://totp/ line in it with `keygate secret edit \(name.shellQuoted)`, "
          + "or store the base32 seed as a secret of its own.")
    }
  }

  private mutating func read(_ value: SecretBytes) throws(Fault) {
    let lines = value.lines.filter { $0.count > 0 }
    let links = lines.compactMap(Self.afterScheme)
    guard links.count <= 1 else { throw Fault(cause: "it has several otpauth:// lines") }
    if let link = links.first { return try read(link: link) }
    guard lines.count == 1, let bare = Self.base32(lines[0]), bare.count >= Self.shortestBareKey
    else {
      throw Fault(
        cause: "it has no otpauth:// line, and is not a seed of 16 or more base32 letters")
    }
    key = bare
  }

  /// `link` is `TYPE/LABEL?NAME=VALUE&...`.
  private mutating func read(link: SecretBytes) throws(Fault) {
    guard link[0..<min(link.count, 4)].unprotectedText.lowercased() == "totp" else {
      throw Fault(cause: "only time-based codes (totp) are supported")
    }
    for (name, value) in Self.parameters(of: link) {
      switch name {
      case "secret": key = Self.base32(value) ?? SecretBytes()
      case "digits": length = try Self.number(value, named: name, within: 6...10)
      case "period": period = try Self.number(value, named: name, within: 1...86400)
      case "algorithm":
        guard let named = Hash(rawValue: value.unprotectedText.trimmed.lowercased()) else {
          throw Fault(cause: "its algorithm is not SHA1, SHA256 or SHA512")
        }
        hash = named
      case "encoder": throw Fault(cause: "its codes are not digits")
      default: break
      }
    }
    guard key.count > 0 else { throw Fault(cause: "its otpauth:// line has no secret= in base32") }
  }

  private static func number(
    _ value: SecretBytes, named name: String, within range: ClosedRange<Int>
  )
    throws(Fault) -> Int
  {
    guard let number = Int(value.unprotectedText.trimmed), range.contains(number) else {
      throw Fault(cause: "\(name)= is not a number from \(range.lowerBound) to \(range.upperBound)")
    }
    return number
  }

  /// A label may come before the scheme, as in gopass's `otpauth: otpauth://...`.
  private static func afterScheme(in line: SecretBytes) -> SecretBytes? {
    line.withUnsafeBytes { bytes in
      let start = bytes.indices.first {
        bytes[$0...].lazy.map { $0 | 0x20 }.starts(with: scheme.utf8)
      }
      return start.map { SecretBytes(bytes[$0...].dropFirst(scheme.count)) }
    }
  }

  private static func parameters(of link: SecretBytes) -> [(name: String, value: SecretBytes)] {
    link.withUnsafeBytes { bytes in
      let query = bytes.drop { $0 != UInt8(ascii: "?") }.dropFirst()
      return query.split(separator: UInt8(ascii: "&")).map { pair in
        let name = pair.prefix { $0 != UInt8(ascii: "=") }
        let value = percentDecoded(pair.dropFirst(name.count + 1))
        return (String(decoding: name, as: UTF8.self).lowercased(), value)
      }
    }
  }

  /// Foundation's decoder would leave the seed in memory that is never wiped.
  private static func percentDecoded(_ bytes: Bytes) -> SecretBytes {
    let decoded = SecretBytes()
    var rest = bytes
    while let byte = rest.popFirst() {
      let escaped =
        byte == UInt8(ascii: "%")
        ? UInt8(String(decoding: rest.prefix(2), as: UTF8.self), radix: 16) : nil
      if escaped != nil { rest = rest.dropFirst(2) }
      decoded.append(CollectionOfOne(escaped ?? byte))
    }
    return decoded
  }

  /// RFC 4648's alphabet in either case, in the groups in which sites show it.
  private static func base32(_ text: SecretBytes) -> SecretBytes? {
    let alphabet = Array("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567".utf8)
    let decoded = SecretBytes()
    var bits: UInt32 = 0
    var bitCount = 0
    return text.withUnsafeBytes { bytes in
      for byte in bytes where !" \t-=".utf8.contains(byte) {
        let letter = (0x61...0x7a).contains(byte) ? byte - 0x20 : byte
        guard let digit = alphabet.firstIndex(of: letter) else { return nil }
        bits = bits << 5 | UInt32(digit)
        bitCount += 5
        guard bitCount >= 8 else { continue }
        bitCount -= 8
        decoded.append(CollectionOfOne(UInt8(truncatingIfNeeded: bits >> bitCount)))
      }
      return decoded
    }
  }
}
