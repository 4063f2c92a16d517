import KeyGateOS

/// A value of the form `keygate://NAME`, which stands for a secret in a file that is committed.
enum SecretReference {
  private static let scheme = "keygate://"

  /// Nil if the value is no reference. The name has not been checked.
  static func name(in value: SecretBytes) -> String? {
    value.withUnsafeBytes { bytes in
      let start = bytes.prefix(scheme.count).lazy.map {
        (0x41...0x5a).contains($0) ? $0 + 0x20 : $0
      }
      guard start.elementsEqual(scheme.utf8) else { return nil }
      return String(decoding: bytes.dropFirst(scheme.count), as: UTF8.self)
    }
  }
}
