import KeyGateOS

/// A value of the form `keygate://NAME`, which stands for a secret in a file that is committed.
package enum SecretReference {
  package static let scheme = "keygate://"

  /// Nil if the value is no reference. The name has not been checked.
  static func name(in value: SecretBytes) -> String? {
    value.withUnsafeBytes { bytes in
      guard isAtStart(of: bytes[...]) else { return nil }
      return String(decoding: bytes.dropFirst(scheme.count), as: UTF8.self)
    }
  }

  static func isAtStart(of bytes: Slice<UnsafeRawBufferPointer>) -> Bool {
    starts(bytes, with: scheme)
  }

  /// Whether a value that is no reference looks as if it was meant for one. It may have curly quotes
  /// or other text around it, or a slip in its `://`.
  static func isNearlyOne(_ value: SecretBytes) -> Bool {
    value.withUnsafeBytes { bytes in
      bytes.indices.contains { index in
        bytes[index] | 0x20 == UInt8(ascii: "k")
          && ["keygate:/", "keygate//", "keygate:\\"].contains { starts(bytes[index...], with: $0) }
      }
    }
  }

  /// In any letter case.
  private static func starts(_ bytes: Slice<UnsafeRawBufferPointer>, with text: String) -> Bool {
    bytes.lazy.map { (0x41...0x5a).contains($0) ? $0 + 0x20 : $0 }.starts(with: text.utf8)
  }
}
