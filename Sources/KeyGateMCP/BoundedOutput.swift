/// The start and the end of a stream, which is all that a model is given of a long one.
struct BoundedOutput {
  private static let kept = 8 << 10

  private var head: [UInt8] = []
  private var tail: [UInt8] = []
  private var total = 0

  mutating func append(_ bytes: ArraySlice<UInt8>) {
    total += bytes.count
    let room = Self.kept - head.count
    head += bytes.prefix(room)
    tail = (tail + bytes.dropFirst(room).suffix(Self.kept)).suffix(Self.kept)
  }

  var text: String {
    let missing = total - head.count - tail.count
    let gap = missing > 0 ? "\n[... \(missing) bytes left out ...]\n" : ""
    return String(decoding: head + gap.utf8 + tail, as: UTF8.self)
  }
}
