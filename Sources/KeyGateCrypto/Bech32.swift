import KeyGateOS

/// How age spells keys: BIP 173, with no limit on the length.
package enum Bech32 {
  private static let alphabet = Array("QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L".utf8)

  /// In upper case. `prefix` is what comes before the separator `1`.
  package static func encode(_ data: SecretBytes, prefix: String) -> SecretBytes {
    let text = SecretBytes(prefix.uppercased() + "1")
    var checksum = Checksum(prefix: prefix)
    data.withUnsafeBytes { bytes in
      for bit in stride(from: 0, to: bytes.count * 8, by: 5) {
        let index = bit / 8
        let next = index + 1 < bytes.count ? bytes[index + 1] : 0
        let pair = UInt16(bytes[index]) << 8 | UInt16(next)
        let group = UInt8(pair >> (11 - bit % 8) & 31)
        checksum.add(group)
        text.append(CollectionOfOne(alphabet[Int(group)]))
      }
    }
    text.append(checksum.groups.map { alphabet[Int($0)] })
    return text
  }

  /// For text that is no secret. Nil unless it has this prefix and a right checksum.
  package static func decode(_ text: String, prefix: String) -> [UInt8]? {
    decode(secret: SecretBytes(text.uppercased()), prefix: prefix)?.withUnsafeBytes(Array.init)
  }

  /// The same for text in upper case, in memory that is wiped.
  package static func decode(secret text: SecretBytes, prefix: String) -> SecretBytes? {
    let bytes = SecretBytes()
    text.withUnsafeBytes { letters in
      var pending = 0
      var pendingBits = 0
      for letter in letters.dropFirst(prefix.utf8.count + 1).dropLast(6) {
        guard let group = alphabet.firstIndex(of: letter) else { return }
        pending = (pending << 5 | group) & 0xfff
        pendingBits += 5
        guard pendingBits >= 8 else { continue }
        pendingBits -= 8
        bytes.append(CollectionOfOne(UInt8(truncatingIfNeeded: pending >> pendingBits)))
      }
    }
    return encode(bytes, prefix: prefix).matches(text) ? bytes : nil
  }

  private struct Checksum {
    private static let generators: [UInt32] = [
      0x3b6a_57b2, 0x2650_8e6d, 0x1ea1_19fa, 0x3d42_33dd, 0x2a14_62b3,
    ]
    private var value: UInt32 = 1

    init(prefix: String) {
      let lower = prefix.lowercased().utf8
      for group in lower.map({ $0 >> 5 }) + [0] + lower.map({ $0 & 31 }) { add(group) }
    }

    mutating func add(_ group: UInt8) {
      let top = value >> 25
      value = (value & 0x1ff_ffff) << 5 ^ UInt32(group)
      for (bit, generator) in Self.generators.enumerated() {
        value ^= generator & (0 &- (top >> bit & 1))
      }
    }

    var groups: [UInt8] {
      var padded = self
      for _ in 0..<6 { padded.add(0) }
      return (0..<6).map { UInt8((padded.value ^ 1) >> (25 - 5 * $0) & 31) }
    }
  }
}
