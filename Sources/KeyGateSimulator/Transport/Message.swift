/// A CTAPHID message and its division into reports.
struct Message {
  struct Code: RawRepresentable, Equatable {
    let rawValue: UInt8
    static let ping = Self(rawValue: 0x81)
    static let u2f = Self(rawValue: 0x83)
    static let initialize = Self(rawValue: 0x86)
    static let wink = Self(rawValue: 0x88)
    static let cbor = Self(rawValue: 0x90)
    static let cancel = Self(rawValue: 0x91)
    static let keepalive = Self(rawValue: 0xbb)
    static let error = Self(rawValue: 0xbf)
    /// A vendor's command, by which a `CardInterface` passes on a reset.
    static let powerUp = Self(rawValue: 0xc0)
  }

  static let broadcast: Bytes = [0xff, 0xff, 0xff, 0xff]
  static let maxLength = 7609

  let channel: Bytes
  let code: Code
  var payload: Bytes

  var reports: [Bytes] {
    var rest = payload.prefix(Int(UInt16.max))
    var header = channel + [code.rawValue] + Bytes(bigEndian: UInt16(rest.count))
    var reports: [Bytes] = []
    repeat {
      let room = HID.reportSize - header.count
      reports.append((header + rest.prefix(room)).padded(to: HID.reportSize))
      rest = rest.dropFirst(room)
      header = channel + [UInt8((reports.count - 1) & 0x7f)]
    } while !rest.isEmpty
    return reports
  }

  static func error(_ status: Status, on channel: Bytes) -> Message {
    Message(channel: channel, code: .error, payload: [status.rawValue])
  }
}

/// Puts messages together from reports, one at a time.
struct Assembler {
  enum Outcome {
    case incomplete
    case complete(Message)
    case refused(reply: Message)
  }

  private var partial: (message: Message, length: Int, sequence: UInt8)?

  mutating func add(_ report: Bytes) -> Outcome {
    let channel = Bytes(report[..<4])
    let code = Message.Code(rawValue: report[4])
    if report[4] < 0x80 {
      guard let expected = partial, expected.message.channel == channel else { return .incomplete }
      guard report[4] == expected.sequence else { return refuse(.invalidSequence, channel) }
      partial?.message.payload += report[5...]
      partial?.sequence += 1
    } else {
      // A CANCEL amid a request finds nothing to cancel yet, and is lost.
      if code == .cancel { return .complete(Message(channel: channel, code: code, payload: [])) }
      if channel == .zeros(4) || (channel == Message.broadcast && code != .initialize) {
        return .refused(reply: .error(.invalidChannel, on: channel))
      }
      if let owner = partial?.message.channel, code != .initialize {
        if owner == channel { return refuse(.invalidSequence, channel) }
        return .refused(reply: .error(.channelBusy, on: channel))
      }
      let length = report[5..<7].bigEndianValue
      guard length <= Message.maxLength else { return refuse(.invalidLength, channel) }
      partial = (Message(channel: channel, code: code, payload: Bytes(report[7...])), length, 0)
    }
    guard case (var message, let length, _)? = partial, message.payload.count >= length else {
      return .incomplete
    }
    partial = nil
    message.payload.removeSubrange(length...)
    return .complete(message)
  }

  private mutating func refuse(_ status: Status, _ channel: Bytes) -> Outcome {
    partial = nil
    return .refused(reply: .error(status, on: channel))
  }
}
