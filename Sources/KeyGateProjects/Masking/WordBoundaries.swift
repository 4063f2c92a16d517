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

  /// The length of the word that the stream ends in, given that length before `piece`.
  func unfinishedLength(after piece: UnsafeRawBufferPointer, before: Int) -> Int {
    let lastSeparator = piece.suffix(longestWord).lastIndex(where: separators.contains)
    let length = lastSeparator.map { piece.count - $0 - 1 } ?? before + piece.count
    return min(length, longestWord)
  }
}
