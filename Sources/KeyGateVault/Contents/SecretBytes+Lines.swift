import KeyGateOS

// A value that is text, as pass keeps it: the password, and perhaps more lines.
extension SecretBytes {
  /// Without their endings. A final newline starts no further line.
  package var lines: [SecretBytes] {
    withUnsafeBytes { bytes in
      bytes.dropLast(last == 0x0a ? 1 : 0).split(separator: 0x0a, omittingEmptySubsequences: false)
        .map { SecretBytes($0.last == 0x0d ? $0.dropLast() : $0) }
    }
  }

  /// Whether it is text with no newline but a final one.
  package var isOneLineOfText: Bool {
    withUnsafeBytes { isText($0[...]) && !$0.dropLast().contains(0x0a) }
  }
}

/// Whether the bytes are UTF-8 with no zero byte. It makes no `String`, which could not be wiped.
package func isText(_ bytes: Slice<UnsafeRawBufferPointer>) -> Bool {
  !bytes.contains(0)
    && !transcode(bytes.makeIterator(), from: UTF8.self, to: UTF8.self, stoppingOnError: true) {
      _ in
    }
}
