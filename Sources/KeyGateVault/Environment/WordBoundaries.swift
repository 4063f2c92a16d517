import KeyGateOS

/// Where a stream can be cut with no secret across the cut, decided without comparing it to any.
struct WordBoundaries {
  private let separators: [UInt8]
  /// No secret is longer. It is rounded up, so that it does not tell a secret's length.
  private let longestWord: Int

  init(outside secrets: [SecretBytes]) {
    separators = "\n\r \t".utf8.filter { byte in !secrets.contains { $0.contains(byte) } }
    longestWord = ((secrets.map(\.count).max() ?? 0) + 255) / 256 * 256
  }

  /// The lines of a secret. Among several, one with no letter or digit, such as `}`, is left out.
  static func lines(of secret: SecretBytes) -> [SecretBytes] {
    secret.withUnsafeBytes { bytes in
      let isText = { (byte: UInt8) in !" \t".utf8.contains(byte) }
      // A shell drops the space at a line's edges.
      let lines = bytes.split(whereSeparator: "\n\r".utf8.contains).compactMap { line in
        line.firstIndex(where: isText).map { line[$0...(line.lastIndex(where: isText) ?? $0)] }
      }
      let telling = lines.filter { line in line.contains { $0.isAlphanumeric || $0 >= 0x80 } }
      return (telling.isEmpty ? lines : telling).map(SecretBytes.init)
    }
  }

  func startOfUnfinishedWord(in text: UnsafeRawBufferPointer) -> Int {
    let earliest = max(text.count - longestWord, 0)
    return text[earliest...].lastIndex(where: separators.contains).map { $0 + 1 } ?? earliest
  }
}
