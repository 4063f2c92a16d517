/// One way for HID reports to reach a key. Its descriptor closes when it is released.
protocol Link: AnyObject, Sendable {
  var descriptor: Int32 { get }
  /// Reads once, without blocking.
  func receive() -> Reception
  /// Never blocks: like hidraw, it drops what a reader has no room for.
  func send(_ report: Bytes)
  /// Shows the other end that the key is gone.
  func hangUp()
}

enum Reception {
  case report(Bytes)
  case nothing, closed
}

/// How a key describes itself to the host.
enum HID {
  static let reportSize = 64
  /// pid.codes' IDs for testing.
  static let vendor: UInt32 = 0x1209
  static let product: UInt32 = 0x0001
  static let reportDescriptor: Bytes = [
    0x06, 0xd0, 0xf1, 0x09, 0x01, 0xa1, 0x01, 0x09, 0x20, 0x15, 0x00, 0x26, 0xff, 0x00, 0x75, 0x08,
    0x95, 0x40, 0x81, 0x02, 0x09, 0x21, 0x15, 0x00, 0x26, 0xff, 0x00, 0x75, 0x08, 0x95, 0x40, 0x91,
    0x02, 0xc0,
  ]
}
