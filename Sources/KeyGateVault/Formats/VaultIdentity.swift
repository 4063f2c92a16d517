import KeyGateModel
import KeyGateOS

/// An age X25519 identity: a key's hmac-secret output, or the recovery key.
struct VaultIdentity: Sendable {
  /// The hmac-secret salt. The output is already particular to one credential on one key.
  static let salt = Array("keygate vault identity, format 1".utf8)

  /// In the form of an age identity file.
  let text: SecretBytes
  private(set) var isFromRecoveryFile = false

  init(text: SecretBytes) { self.text = text }

  /// Spells the 32 bytes in Bech32 (BIP 173), which is how age takes an X25519 scalar.
  init(secret: SecretBytes) {
    let prefix = "AGE-SECRET-KEY-"
    let alphabet = Array("QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L".utf8)
    let text = SecretBytes(prefix + "1")
    var checksum: UInt32 = 1
    func absorb(_ group: UInt8) {
      let generators: [UInt32] = [0x3b6a_57b2, 0x2650_8e6d, 0x1ea1_19fa, 0x3d42_33dd, 0x2a14_62b3]
      let top = checksum >> 25
      checksum = (checksum & 0x1ff_ffff) << 5 ^ UInt32(group)
      for (bit, generator) in generators.enumerated() {
        checksum ^= generator & (0 &- (top >> bit & 1))
      }
    }
    let lower = prefix.lowercased().utf8
    for group in lower.map({ $0 >> 5 }) + [0] + lower.map({ $0 & 31 }) { absorb(group) }
    secret.withUnsafeBytes { bytes in
      for bit in stride(from: 0, to: bytes.count * 8, by: 5) {
        let index = bit / 8
        let pair =
          UInt16(bytes[index]) << 8 | UInt16(index + 1 < bytes.count ? bytes[index + 1] : 0)
        let group = UInt8(pair >> (11 - bit % 8) & 31)
        absorb(group)
        text.append(CollectionOfOne(alphabet[Int(group)]))
      }
    }
    for _ in 0..<6 { absorb(0) }
    checksum ^= 1
    text.append((0..<6).map { alphabet[Int(checksum >> (25 - 5 * $0) & 31)] } + [0x0a])
    self.text = text
  }

  /// Finds the key in a recovery file, however an editor or a person saved it.
  init(recoveryFile: SecretBytes) throws {
    let prefix = "AGE-SECRET-KEY-1".utf8
    let text = SecretBytes()
    recoveryFile.withUnsafeBytes { bytes in
      for word in bytes.split(whereSeparator: { !$0.isAlphanumeric && $0 != UInt8(ascii: "-") }) {
        let upper = word.lazy.map { (0x61...0x7a).contains($0) ? $0 - 0x20 : $0 }
        guard upper.starts(with: prefix) else { continue }
        text.append(upper)
        text.append([0x0a])
      }
    }
    guard text.count > 0 else {
      throw KeyGateError(
        .invalidInput, "That file holds no recovery key.",
        hint:
          "Give the UTF-8 file with the `AGE-SECRET-KEY-1` line that `keygate secret init` printed."
      )
    }
    self.text = text
    isFromRecoveryFile = true
  }
}
