import KeyGateOS

/// Hides secrets in a stream, however it is cut into pieces. It prevents accidents only: a secret
/// that a program has encoded or changed passes.
public struct SecretMasker: Sendable {
  /// Anything shorter, such as `1`, `true` or a port, turns up by chance in ordinary output.
  package static let shortestTelling = 5
  private static let marker = Array("<concealed>".utf8)

  private let search: SecretSearch
  /// Set where the reader may be hostile. See `init(hidingFromCaller:)`.
  private let words: WordBoundaries?
  private var state = SecretSearch.root

  // Offsets count from the start of the stream.
  /// The stream from `heldStart` on.
  private var held = SecretBytes()
  private var heldStart = 0
  /// How much of the stream's end may yet turn out to be part of a secret.
  private var unfinishedLength = 0
  /// All before this has gone out, or a marker has for it.
  private var passed = 0
  /// Where the secrets are, in order. Those that overlap are one.
  private var matches: [Range<Int>] = []
  /// How many of them have been dealt with.
  private var passedMatches = 0

  /// A secret's final line ending is not part of what is looked for. Each of its lines is also
  /// hidden on its own, if it has five bytes or more.
  public init(hiding secrets: [SecretBytes]) {
    let texts = secrets.flatMap { secret in
      let whole = SecretForms.whole(secret)
      let lines = SecretForms.lines(of: secret)
      let hasShortLine = lines.contains { $0.count < Self.shortestTelling }
      let parts = hasShortLine ? lines + [SecretForms.echoed(secret)] : lines
      return [whole] + parts.filter { $0.count >= Self.shortestTelling && !$0.matches(whole) }
    }
    search = SecretSearch(for: texts.filter { $0.count > 0 })
    words = nil
  }

  /// For a reader who must not learn the secrets, and who may be able to have any text echoed.
  ///
  /// If only the start of a secret were held back, that reader could guess it byte by byte. So every
  /// unfinished word is held back. Each line of a secret is hidden, however short it is.
  package init(hidingFromCaller secrets: [SecretBytes]) {
    let lines = secrets.flatMap(SecretForms.lines)
    search = SecretSearch(for: lines)
    words = WordBoundaries(outside: lines)
  }

  /// Whether hiding it would spoil output that has nothing to do with it.
  package static func isTooShortToHide(_ secret: SecretBytes) -> Bool {
    SecretForms.whole(secret).count < shortestTelling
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
    state = SecretSearch.root
    unfinishedLength = 0
    passWhatIsFinished { output += $0 }
    return output
  }

  /// The same as `mask(_:)`, with fewer copies: it lends what can be passed on, part by part.
  package mutating func mask(
    _ piece: UnsafeRawBufferPointer, into emit: (UnsafeRawBufferPointer) throws -> Void
  ) rethrows {
    let start = heldStart + held.count
    if !isKnownUniquelyReferenced(&held) { held = held[0..<held.count] }
    held.append(piece)
    state = search.read(piece, from: state) { [start] match in
      var lowerBound = start + match.lowerBound
      while let last = matches.last, last.upperBound > lowerBound {
        lowerBound = min(lowerBound, matches.removeLast().lowerBound)
      }
      passedMatches = min(passedMatches, matches.count)
      matches.append(lowerBound..<start + match.upperBound)
    }
    unfinishedLength =
      words?.unfinishedLength(after: piece, before: unfinishedLength)
      ?? search.unfinishedLength(at: state)
    try passWhatIsFinished(emit)
  }

  private mutating func passWhatIsFinished(_ emit: (UnsafeRawBufferPointer) throws -> Void) rethrows
  {
    let end = heldStart + held.count - unfinishedLength
    try held.withUnsafeBytes { bytes in
      func passText(upTo stop: Int) throws {
        try emit(UnsafeRawBufferPointer(rebasing: bytes[passed - heldStart..<stop - heldStart]))
        passed = stop
      }
      for match in matches[passedMatches...].prefix(while: { $0.lowerBound < end }) {
        passedMatches += 1
        // Otherwise it overlaps a secret whose marker has gone out, and shares that.
        if match.lowerBound >= passed {
          try passText(upTo: match.lowerBound)
          try Self.marker.withUnsafeBytes(emit)
        }
        passed = max(passed, match.upperBound)
      }
      if passed < end { try passText(upTo: end) }
    }
    // Copying what stays at every piece would take time that grows with its square.
    if unfinishedLength <= held.count / 2 {
      held = held[end - heldStart..<held.count]
      heldStart = end
      matches.removeFirst(passedMatches)
      passedMatches = 0
    }
  }
}
