import KeyGateOS
import KeyGateProof

/// Standard input, a line at a time, for a protocol whose other side keeps it open.
struct InputLines {
  private static let sizeLimit = 1 << 20

  private let buffer = SecretBytes()
  private var position = 0

  /// Without its line ending. Nil at the end of the input.
  mutating func next() throws -> SecretBytes? {
    while true {
      let newline = buffer.withUnsafeBytes { $0[position...].firstIndex(of: 0x0a) }
      if let newline { return take(upTo: newline + 1) }
      guard buffer.count <= Self.sizeLimit else {
        throw KeyGateError(
          .limitExceeded, "The request is over the limit of 1 MiB.",
          hint: "Check the program that sent it.")
      }
      guard try buffer.append(readingFrom: 0) else {
        return position < buffer.count ? take(upTo: buffer.count) : nil
      }
    }
  }

  private mutating func take(upTo end: Int) -> SecretBytes {
    let line = buffer[position..<end]
    line.removeLineEnding()
    position = end
    return line
  }
}
