extension UInt32 {
  /// From up to four bytes, the highest first.
  package init(bigEndianBytes bytes: some Sequence<UInt8>) {
    self = bytes.reduce(0) { $0 << 8 | UInt32($1) }
  }

  package var bigEndianBytes: [UInt8] { withUnsafeBytes(of: bigEndian, Array.init) }
}

extension [UInt8] {
  /// The bytes after their 32-bit count, which is how SSH writes a string.
  package var withLength: [UInt8] { UInt32(count).bigEndianBytes + self }
}
