typealias Bytes = [UInt8]

extension Bytes {
  init(bigEndian value: some FixedWidthInteger) {
    self = Swift.withUnsafeBytes(of: value.bigEndian) { Bytes($0) }
  }

  static func zeros(_ count: Int) -> Bytes { Bytes(repeating: 0, count: Swift.max(count, 0)) }

  func padded(to length: Int) -> Bytes { self + .zeros(length - count) }
}

extension Sequence<UInt8> {
  var bigEndianValue: Int { reduce(0) { $0 << 8 | Int($1) } }
}
