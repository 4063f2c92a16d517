import CFido2
import KeyGateOS
import KeyGateProof

/// The messages between libfido2 and one card, framed as CTAP's chapter on NFC says. Debian's libfido2
/// is built without PC/SC, so this takes the place of its transport.
final class CardLink: KeyLink {
  /// The commands of CTAPHID, by which libfido2 says what a message is.
  private enum Kind: UInt8 {
    case u2f = 0x03
    case initialize = 0x06
    case cbor = 0x10
  }

  private static let selectFIDO: [UInt8] = [
    0x00, 0xa4, 0x04, 0x00, 0x08, 0xa0, 0x00, 0x00, 0x06, 0x47, 0x2f, 0x00, 0x01, 0x00,
  ]
  private static let ctapHeader: [UInt8] = [0x80, 0x10, 0x00, 0x00]
  private static let askAgain: [UInt8] = [0x80, 0x11, 0x00, 0x00, 0x00]
  private static let success: [UInt8] = [0x90, 0x00]
  private static let stillWorking: [UInt8] = [0x91, 0x00]
  private static let moreData: UInt8 = 0x61
  private static let chainingBit: UInt8 = 0x10
  private static let pieceSize = 240
  /// Enough for CTAP's longest reply in pieces of 64 bytes.
  private static let pieceLimit = 120

  let state: LinkState
  private let card: any CardConnection
  /// The reply that libfido2 reads next.
  private var reply: [UInt8] = []
  private var infoReply: [UInt8] = []
  private var isReplaying = false
  private var appletVersion = ""

  init(_ card: any CardConnection, cancellation: Cancellation) {
    self.card = card
    state = LinkState(cancellation)
  }

  func attach(to device: OpaquePointer?) throws {
    var unused = fido_dev_io_t(
      open: { linkAtAddress($0) }, close: { _ in }, read: { _, _, _, _ in -1 },
      write: { _, _, _ in -1 })
    var transport = fido_dev_transport_t(
      rx: { device, _, buffer, size, _ in
        let reply = CardLink.of(device).reply
        guard reply.count <= size else { return -1 }
        buffer?.update(from: reply, count: reply.count)
        return Int32(reply.count)
      },
      tx: { device, kind, message, size in
        let bytes = Array(UnsafeBufferPointer(start: message, count: size))
        return CardLink.of(device).send(bytes, as: kind) ? 0 : -1
      })
    try FidoStatus.check(fido_dev_set_io_functions(device, &unused))
    try FidoStatus.check(fido_dev_set_transport_functions(device, &transport))
  }

  func replayInfo() { isReplaying = true }

  func describeTransport(of _: OpaquePointer?) -> String { "PC/SC, applet \(appletVersion)" }

  private static func of(_ device: OpaquePointer?) -> CardLink {
    Unmanaged<CardLink>.fromOpaque(fido_dev_io_handle(device)).takeUnretainedValue()
  }

  private func send(_ message: [UInt8], as kind: UInt8) -> Bool {
    state.succeeds {
      try state.cancellation.check()
      switch Kind(rawValue: kind) {
      case .initialize: reply = try select(echoing: message)
      case .cbor: reply = try exchangeCBOR(message)
      // libfido2 frames it for USB: a header, three bytes of length, the data, and two more of length.
      case .u2f: reply = try exchange(Array(message.prefix(4)), message.dropFirst(7).dropLast(2))
      case nil: throw FidoStatus.garbled
      }
    }
  }

  func resetCard() throws {
    try card.reset(state.cancellation)
    try selectApplet()
  }

  private func selectApplet() throws {
    let answer: [UInt8]
    // Readers fail in the same way for a card that has left, and for one that takes no commands.
    do { answer = try fetchRest(after: transmit(Self.selectFIDO)) } catch let error as KeyGateError
      where error == .cardLeft
    {
      throw KeyGateError.notAFIDOCard
    }
    appletVersion = String(decoding: answer.dropLast(2), as: UTF8.self)
    guard answer.suffix(2) == Self.success, ["U2F_V2", "FIDO_2_0"].contains(appletVersion) else {
      throw KeyGateError.notAFIDOCard
    }
  }

  /// Selects the FIDO applet, and makes up the reply to CTAPHID's INIT that libfido2 expects.
  private func select(echoing nonce: [UInt8]) throws -> [UInt8] {
    try selectApplet()
    let channel: [UInt8] = [0, 0, 0, 1]
    let versions: [UInt8] = [2, 0, 0, 0]
    // A card that knows U2F alone refuses getInfo, and libfido2 then falls back by itself.
    return nonce + channel + versions + [UInt8(FIDO_CAP_CBOR)]
  }

  private func exchangeCBOR(_ message: [UInt8]) throws -> [UInt8] {
    guard !isReplaying else {
      isReplaying = false
      return infoReply
    }
    var message = message
    let command = message.isEmpty ? nil : state.beginCommand(&message[0...])
    var answer = try exchange(Self.ctapHeader, message[...])
    while answer.suffix(2) == Self.stillWorking {
      try state.cancellation.sleep(for: .milliseconds(50))
      answer = try fetchRest(after: transmit(Self.askAgain))
    }
    // Any other status word leaves an empty reply, which libfido2 refuses.
    let body = answer.suffix(2) == Self.success ? Array(answer.dropLast(2)) : []
    if command == .getInfo { infoReply = body }
    return body
  }

  /// Sends `data` in as many short commands as it takes. The reply ends with its status word.
  private func exchange(_ header: [UInt8], _ data: ArraySlice<UInt8>) throws -> [UInt8] {
    var rest = data
    while true {
      let piece = rest.prefix(Self.pieceSize)
      rest = rest.dropFirst(piece.count)
      var command = header + (piece.isEmpty ? [] : [UInt8(piece.count)] + piece) + [0]
      guard !rest.isEmpty else { return try fetchRest(after: transmit(command)) }
      command[0] |= Self.chainingBit
      let answer = try transmit(command)
      guard answer == Self.success else { return answer }
    }
  }

  private func fetchRest(after first: [UInt8]) throws -> [UInt8] {
    var answer = first
    for _ in 0..<Self.pieceLimit {
      guard answer[answer.count - 2] == Self.moreData else { return answer }
      let getResponse = [0x00, 0xc0, 0x00, 0x00, answer[answer.count - 1]]
      answer = try answer.dropLast(2) + transmit(getResponse)
    }
    throw FidoStatus.garbled
  }

  private func transmit(_ command: [UInt8]) throws -> [UInt8] {
    guard state.deadline.map({ .now < $0 }) ?? true else { throw KeyGateError.keyUnresponsive }
    let answer = try card.transmit(command, by: state.deadline, state.cancellation)
    // Some readers report a card that leaves in mid-command as an empty reply.
    guard answer.count >= 2 else { throw KeyGateError.cardLeft }
    return answer
  }
}
