import KeyGateCrypto
import KeyGateOS
import KeyGateProof

/// An age X25519 identity: a key's hmac-secret output, or the recovery key.
package struct VaultIdentity: Sendable {
  /// The hmac-secret salt. The output is already particular to one credential on one key.
  package static let salt = Array("keygate vault identity, format 1".utf8)

  /// In the form of an age identity file.
  package let text: SecretBytes
  package private(set) var isFromRecoveryFile = false

  package init(text: SecretBytes) { self.text = text }

  /// `secret` is the X25519 scalar.
  package init(secret: SecretBytes) {
    text = Bech32.encode(secret, prefix: "AGE-SECRET-KEY-")
    text.append("\n".utf8)
  }

  /// The reverse of `init(secret:)`. Nil for any other text.
  var secret: SecretBytes? {
    let line = text[0..<text.count]
    line.removeLineEnding()
    return Bech32.decode(secret: line, prefix: "AGE-SECRET-KEY-")
  }

  /// Finds the key in a recovery file, however an editor or a person saved it.
  package init(recoveryFile: SecretBytes) throws {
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
