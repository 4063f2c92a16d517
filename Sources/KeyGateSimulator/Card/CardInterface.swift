import Glibc
import KeyGateOS

/// A key as a card on a reader: it takes ISO 7816 commands, and passes the CTAP in them to the
/// firmware. It serves until the key is unplugged, which for a card is being lifted.
final class CardInterface {
  /// A command's first two bytes.
  private enum Instruction {
    static let select: Bytes = [0x00, 0xa4]
    static let getResponse: Bytes = [0x00, 0xc0]
    static let ctap: Bytes = [0x80, 0x10]
  }

  private enum Word {
    static let success: Bytes = [0x90, 0x00]
    static let moreData: UInt8 = 0x61
    static let wrongLength: Bytes = [0x67, 0x00]
    static let notFound: Bytes = [0x6a, 0x82]
    static let unsupported: Bytes = [0x6d, 0x00]
  }

  private static let fidoApplet: Bytes = [0xa0, 0x00, 0x00, 0x06, 0x47, 0x2f, 0x00, 0x01]
  private static let chainingBit: UInt8 = 0x10
  private static let channel: Bytes = [0, 0, 0, 1]

  /// Hangs up when the card is lifted.
  let firmware: Descriptor
  private let key: VirtualKey
  private var isSelected = false
  /// The pieces of a chained command so far.
  private var request: Bytes = []
  /// The part of the latest reply that has not been fetched. It ends with the status word.
  private var unfetched: Bytes = []

  /// Nil while the key is unplugged.
  init?(_ key: VirtualKey) {
    guard let firmware = try? Descriptor(key.connect() ?? -1) else { return nil }
    self.firmware = firmware
    self.key = key
  }

  func reset() {
    isSelected = false
    request = []
    unfetched = []
    _ = exchange(.powerUp, [])
  }

  /// The reply to one short APDU. Nil if the card has been lifted.
  func answer(_ command: Bytes) -> Bytes? {
    guard command.count >= 4 else { return Word.wrongLength }
    let instruction = [command[0] & ~Self.chainingBit, command[1]]
    let length = command.count > 5 ? Int(command[4]) : 0
    guard command.count <= 6 + length, length == 0 || command.count >= 5 + length else {
      return Word.wrongLength
    }
    let data = Bytes(command.dropFirst(5).prefix(length))
    if instruction == Instruction.select { return select(data) }
    guard isSelected else { return Word.unsupported }
    if instruction == Instruction.getResponse { return nextPiece() }

    request += data
    guard command[0] & Self.chainingBit == 0 else { return Word.success }
    defer { request = [] }
    guard let reply = pass(instruction + command[2...3], request) else { return nil }
    unfetched = reply
    return nextPiece()
  }

  private func select(_ applet: Bytes) -> Bytes {
    isSelected = applet == Self.fidoApplet && key.configuration.hasFIDOApplet
    guard isSelected else { return Word.notFound }
    let version = key.configuration.reportsAlwaysUv ? "FIDO_2_0" : "U2F_V2"
    return version.utf8 + Word.success
  }

  /// The whole reply, with its status word.
  private func pass(_ header: Bytes, _ data: Bytes) -> Bytes? {
    guard header.starts(with: Instruction.ctap) else {
      return exchange(.u2f, header + [0] + Bytes(bigEndian: UInt16(data.count)) + data + [0, 0])
    }
    guard key.configuration.kind != .u2f else { return Word.unsupported }
    return exchange(.cbor, data).map { $0 + Word.success }
  }

  private func nextPiece() -> Bytes {
    let pieceSize = 256
    guard unfetched.count > pieceSize + 2 else {
      defer { unfetched = Word.unsupported }
      return unfetched
    }
    let piece = unfetched.prefix(pieceSize)
    unfetched.removeFirst(pieceSize)
    // Zero stands for 256 bytes or more.
    return piece + [Word.moreData, UInt8(exactly: unfetched.count - 2) ?? 0]
  }

  private func exchange(_ code: Message.Code, _ payload: Bytes) -> Bytes? {
    for report in Message(channel: Self.channel, code: code, payload: payload).reports {
      let packet = [0] + report
      guard send(firmware.raw, packet, packet.count, Int32(MSG_NOSIGNAL)) > 0 else { return nil }
    }
    var assembler = Assembler()
    var report = Bytes.zeros(HID.reportSize)
    while (try? systemCall { recv(firmware.raw, &report, HID.reportSize, 0) }) == HID.reportSize {
      guard case .complete(let reply) = assembler.add(report), reply.code != .keepalive else {
        continue
      }
      return reply.payload
    }
    return nil
  }
}
