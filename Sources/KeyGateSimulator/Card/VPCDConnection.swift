import Glibc
import KeyGateOS

/// Lays a card on vsmartcard's virtual reader, vpcd, which a real pcscd drives.
///
/// A frame is a two-byte length and a body. A body of one byte is for the card's power, and any other
/// is an APDU.
struct VPCDConnection {
  private enum Control: UInt8 {
    case powerOff, powerOn, reset
    case describe = 4
  }

  /// Where vpcd's first reader listens, on the loopback.
  private static let port: UInt16 = 35963
  /// The answer to reset that PC/SC gives a contactless card with no historical bytes.
  private static let answerToReset: Bytes = [0x3b, 0x80, 0x80, 0x01, 0x01]

  private let card: CardInterface
  private let reader: Descriptor

  /// Nil while the card is lifted, or no reader listens.
  init?(_ key: VirtualKey) {
    var address = sockaddr_in()
    address.sin_family = sa_family_t(AF_INET)
    address.sin_port = Self.port.bigEndian
    address.sin_addr.s_addr = INADDR_LOOPBACK.bigEndian
    let type = Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue)
    guard let card = CardInterface(key), let reader = try? Descriptor(socket(AF_INET, type, 0))
    else { return nil }
    let result = withUnsafeBytes(of: &address) {
      connect(
        reader.raw, $0.assumingMemoryBound(to: sockaddr.self).baseAddress, socklen_t($0.count))
    }
    guard result == 0 else { return nil }
    self.card = card
    self.reader = reader
  }

  /// Returns when the card is lifted, or the reader goes.
  func serve() {
    while let body = receive(2).flatMap({ receive($0.bigEndianValue) }) {
      let reply: Bytes?
      switch body.count == 1 ? Control(rawValue: body[0]) : nil {
      case .describe: reply = Self.answerToReset
      case .powerOff, .powerOn, .reset:
        card.reset()
        continue
      case nil: reply = card.answer(body)
      }
      guard let reply else { return }
      let frame = Bytes(bigEndian: UInt16(reply.count)) + reply
      guard send(reader.raw, frame, frame.count, Int32(MSG_NOSIGNAL)) == frame.count else { return }
    }
  }

  private func receive(_ count: Int) -> Bytes? {
    guard waitForInput(on: [reader.raw, card.firmware.raw], for: nil) == [reader.raw] else {
      return nil
    }
    // vpcd writes a frame's length and its body apart, and holds the body back until it has an ACK.
    var isOn: Int32 = 1
    setsockopt(
      reader.raw, Int32(IPPROTO_TCP), TCP_QUICKACK, &isOn, socklen_t(MemoryLayout<Int32>.size))
    var bytes = Bytes.zeros(count)
    return recv(reader.raw, &bytes, count, Int32(MSG_WAITALL)) == count ? bytes : nil
  }
}

extension VirtualKey {
  /// Makes the key a card that lies on vpcd's reader whenever it is plugged in, for as long as this
  /// process runs.
  package func attachToVirtualReader() throws {
    configuration.isCard = true
    try WorkerThread { [self] in
      while true {
        let wasOnReader = VPCDConnection(self)?.serve() != nil
        // pcscd looks every 0.4 s, and would miss a card that came back sooner.
        usleep(wasOnReader ? 900_000 : 20_000)
      }
    }.detach()
  }
}
