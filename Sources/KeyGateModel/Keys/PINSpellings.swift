import Glibc
import KeyGateOS

extension SecretBytes {
  /// The ways to spell a typed PIN to a key that has `triesLeft`, in the order to try them.
  ///
  /// CTAP demands Unicode's composed form, NFC. But some tools set a PIN just as it was typed, so
  /// where the two differ the typed one follows. It never takes one of the key's last two tries
  /// unasked: there each try is confirmed, and the spellings take turns.
  package func pinSpellings(triesLeft: Int) -> [SecretBytes] {
    guard let composed, !composed.matches(self) else { return [self] }
    if triesLeft > 3 { return [composed, self] }
    return triesLeft == 2 ? [self] : [composed]
  }

  /// Nil for ASCII, which has one form, and for bytes that are not text.
  package var composed: SecretBytes? {
    withUnsafeBytes { bytes in
      guard bytes.contains(where: { $0 >= 0x80 }), bytes.count <= 256,
        var text = String(validating: bytes.assumingMemoryBound(to: UInt8.self), as: UTF8.self)
      else { return nil }
      let result = SecretBytes()
      text._withNFCCodeUnits { result.append(CollectionOfOne($0)) }
      // Nothing shares this string's storage.
      text.withUTF8 { explicit_bzero(UnsafeMutablePointer(mutating: $0.baseAddress!), $0.count) }
      return result
    }
  }
}
