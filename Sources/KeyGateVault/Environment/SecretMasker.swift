import CLinux
import KeyGateOS

/// Hides secrets in a stream, however it is cut into pieces. It prevents accidents only: a secret
/// that a program has encoded or changed passes.
public struct SecretMasker {
  private static let marker = Array("<concealed>".utf8)

  private let secrets: [SecretBytes]
  /// Set where the reader may be hostile. See `init(hidingFromCaller:)`.
  private var words: WordBoundaries?
  /// The end of the stream so far, which may be the start of a secret.
  private var held = SecretBytes()
  /// How much of `held` a marker that has gone out already stands for.
  private var alreadyHidden = 0

  /// A secret's final line ending is not part of what is looked for.
  public init(hiding secrets: [SecretBytes]) {
    let copies = secrets.map { $0[0..<$0.count] }
    for copy in copies { copy.removeLineEnding() }
    self.secrets = copies.filter { $0.count > 0 }
  }

  /// For a reader who must not learn the secrets, and who may be able to have any text echoed.
  ///
  /// If only the start of a secret were held back, that reader could guess it byte by byte. So every
  /// unfinished word is held back, and each line of a secret is hidden on its own.
  package init(hidingFromCaller secrets: [SecretBytes]) {
    self.secrets = secrets.flatMap(WordBoundaries.lines)
    words = WordBoundaries(outside: self.secrets)
  }

  /// Takes the next piece, and returns what can be passed on so far.
  public mutating func mask(_ piece: some Collection<UInt8>) -> [UInt8] {
    var output: [UInt8] = []
    SecretBytes(piece).withUnsafeBytes { mask($0) { output += $0 } }
    return output
  }

  /// Returns the rest, at the end of the stream.
  public mutating func finish() -> [UInt8] {
    var output: [UInt8] = []
    pass(held, upTo: held.count) { output += $0 }
    return output
  }

  /// The same as `mask(_:)`, with fewer copies: it lends what can be passed on, part by part.
  package mutating func mask(
    _ piece: UnsafeRawBufferPointer, into emit: (UnsafeRawBufferPointer) throws -> Void
  ) rethrows {
    let text = held[0..<held.count]
    text.append(piece)
    let undecided = text.withUnsafeBytes { bytes in
      words?.startOfUnfinishedWord(in: bytes)
        ?? secrets.map { Self.startOfUnfinished($0, in: bytes) }.min()
    }
    try pass(text, upTo: undecided ?? text.count, emit)
  }

  /// Secrets that overlap share one marker.
  private mutating func pass(
    _ text: SecretBytes, upTo end: Int, _ emit: (UnsafeRawBufferPointer) throws -> Void
  ) rethrows {
    var position = alreadyHidden
    try text.withUnsafeBytes { bytes in
      let matches = secrets.flatMap { Self.ranges(of: $0, in: bytes) }
      for match in matches.sorted(by: { $0.lowerBound < $1.lowerBound })
      where match.lowerBound < end {
        if match.lowerBound >= position {
          try emit(UnsafeRawBufferPointer(rebasing: bytes[position..<match.lowerBound]))
          try Self.marker.withUnsafeBytes(emit)
        }
        position = max(position, match.upperBound)
      }
      if position < end { try emit(UnsafeRawBufferPointer(rebasing: bytes[position..<end])) }
    }
    held = text[end..<text.count]
    alreadyHidden = max(position - end, 0)
  }

  private static func ranges(of secret: SecretBytes, in text: UnsafeRawBufferPointer) -> [Range<
    Int
  >] {
    guard let base = text.baseAddress else { return [] }
    var ranges: [Range<Int>] = []
    var start = 0
    secret.withUnsafeBytes { wanted in
      while let found = memmem(base + start, text.count - start, wanted.baseAddress!, wanted.count)
      {
        let offset = UnsafeRawPointer(found) - base
        ranges.append(offset..<offset + wanted.count)
        start = offset + 1
      }
    }
    return ranges
  }

  /// Where the longest end of `text` starts that more bytes could turn into `secret`.
  private static func startOfUnfinished(_ secret: SecretBytes, in text: UnsafeRawBufferPointer)
    -> Int
  {
    secret.withUnsafeBytes { wanted in
      let starts = max(text.count - wanted.count + 1, 0)..<text.count
      return starts.first { wanted.starts(with: text[$0...]) } ?? text.count
    }
  }
}
