import Glibc
import KeyGateOS

/// As much of a PIN as tells it from most passwords. Only root's store keeps it.
package struct PINShape: Codable, Equatable, Sendable {
  let length: Int
  package let isNumeric: Bool

  package init(of typed: SecretBytes) {
    let pin = typed.composed ?? typed
    length = pin.count
    isNumeric = pin.withUnsafeBytes { $0.allSatisfy(\.isDigit) }
  }
}

extension Store {
  /// An observer for a request on the system store. Best effort: PAM can do without a shape.
  package func keepPINShape(from proof: Proof) {
    guard let shape = proof.answer.typedPIN.map(PINShape.init),
      (try? attempts.load().pinShapes?[proof.key.id]) != shape
    else { return }
    _ = try? attempts.update {
      $0.pinShapes = ($0.pinShapes ?? [:]).merging([proof.key.id: shape]) { $1 }
    }
  }
}

extension SecretBytes {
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
