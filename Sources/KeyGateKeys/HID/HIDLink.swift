import Glibc
import KeyGateOS
import KeyGateProof

/// The reports between libfido2 and one key. libfido2's own I/O cannot be interrupted, waits 21 s
/// for a busy key and gives one code for every failure; this link mends all three.
final class HIDLink {
  static let reportSize = 64

  private enum Frame {
    static let initialize: UInt8 = 0x86
    static let cbor: UInt8 = 0x90
    static let cancel: UInt8 = 0x91
    static let keepalive: UInt8 = 0xbb
    static let error: UInt8 = 0xbf
    static let presenceNeeded: UInt8 = 2
    static let channelBusy: UInt8 = 6
  }

  private let device: Descriptor
  let cancellation: Cancellation
  private var channel: [UInt8] = []
  private var nonce: [UInt8] = []
  private var awaitsCBORReply = false
  /// The bytes of the latest reply that have not arrived yet.
  private var unreadBytes = 0
  /// Whether libfido2 has gone on to another message since that reply began.
  private var isReplyAbandoned = false
  private var command: CTAPCommand?
  private var infoReply: [[UInt8]] = []
  private var replay: ArraySlice<[UInt8]> = []

  /// As the key gave them in its reply to INIT. libfido2 changes its own copy.
  private(set) var capabilities: UInt8 = 0
  /// Why the link gave up. Once set, nothing more is sent until `beginCall` forgives it.
  private(set) var failure: KeyGateError?
  /// What became of a PIN in the current libfido2 call.
  private(set) var pinStatus = PINStatus.notSent
  /// Whether the key said, in the current call, that it waits for a person.
  private(set) var hasWaitedForPerson = false
  /// Cancels a request that was meant to be silent, if the key starts to wait for a person.
  var forbidsWaiting = false
  /// When a key that needs no person must have answered.
  var deadline: ContinuousClock.Instant?
  /// Called when the key says that it waits for a person.
  var onWaitingForPerson: () -> Void = {}

  init(_ device: Descriptor, cancellation: Cancellation) {
    self.device = device
    self.cancellation = cancellation
  }

  /// Marks the start of a libfido2 call. A key that was busy may be asked again.
  func beginCall() {
    pinStatus = .notSent
    hasWaitedForPerson = false
    if failure?.code == .keyBusy { failure = nil }
  }

  /// Answers the next getInfo from the one that opening the key made, which saves a round trip.
  func replayInfo() { replay = infoReply[...] }

  /// `packet` is a zero, then the report.
  func write(_ packet: UnsafeRawBufferPointer) -> Bool {
    guard replay.isEmpty else { return true }
    let startsMessage = packet[5] & 0x80 != 0
    return succeeds {
      // Stopping between the packets of one message would leave the key waiting for the rest.
      if startsMessage {
        try cancellation.check()
        channel = Array(packet[1...4])
        isReplyAbandoned = true
        if packet[5] == Frame.initialize { nonce = Array(packet[8..<16]) }
        awaitsCBORReply = packet[5] == Frame.cbor
        command = awaitsCBORReply ? CTAPCommand(packet[8...]) : nil
        notePIN()
      }
      try send(packet)
    }
  }

  func read(into report: UnsafeMutableRawBufferPointer) -> Bool {
    if let recorded = replay.popFirst() {
      report.copyBytes(from: recorded)
      return true
    }
    return succeeds {
      repeat {
        guard try receive(into: report) == report.count else { throw FidoStatus.garbled }
      } while !isOurs(report) || isLeftOver(report)
      try note(report)
    }
  }

  /// libfido2 goes on to another command only with the token that a right PIN earns.
  private func notePIN() {
    if command == .carriesPIN {
      pinStatus = .sent
    } else if pinStatus == .sent, command == .other {
      pinStatus = .accepted
    }
  }

  private func note(_ report: UnsafeMutableRawBufferPointer) throws {
    if report[4] == Frame.keepalive {
      guard report[7] == Frame.presenceNeeded else { return }
      if forbidsWaiting, !hasWaitedForPerson { stopBlinking() }
      hasWaitedForPerson = true
      return onWaitingForPerson()
    }
    awaitsCBORReply = false
    // Passed on to libfido2, "busy" would make a FIDO2 key fall back to U2F.
    if [Frame.error, Frame.cbor].contains(report[4]), report[7] == Frame.channelBusy {
      throw KeyGateError.keyBusy
    }
    if report[4] == Frame.initialize { capabilities = report[23] }
    if command == .getInfo { infoReply.append(Array(report)) }
  }

  /// hidraw gives each report to everyone who has the key open, and libfido2 can fail on another's.
  /// Every INIT shares one channel, so there the nonce tells whose it is.
  private func isOurs(_ report: UnsafeMutableRawBufferPointer) -> Bool {
    report.starts(with: channel)
      && (report[4] != Frame.initialize || report[7...].starts(with: nonce))
  }

  /// Whether this is the rest of a reply that libfido2 gave up on, such as an oversized getInfo.
  private func isLeftOver(_ report: UnsafeMutableRawBufferPointer) -> Bool {
    guard report[4] & 0x80 == 0 else {
      unreadBytes = Int(report[5]) << 8 + Int(report[6]) - (Self.reportSize - 7)
      isReplyAbandoned = false
      return false
    }
    defer { unreadBytes -= Self.reportSize - 5 }
    return isReplyAbandoned && unreadBytes > 0
  }

  private func receive(into report: UnsafeMutableRawBufferPointer) throws -> Int {
    while try cancellation.wait(for: device.raw, until: deadline),
      deadline.map({ .now < $0 }) ?? true
    {
      let count = Glibc.read(device.raw, report.baseAddress, report.count)
      if count > 0 { return count }
      // A wake-up with nothing to read is not a hang-up.
      guard count < 0, [EAGAIN, EINTR].contains(errno) else { throw KeyGateError.unplugged }
    }
    throw KeyGateError.keyUnresponsive
  }

  private func send(_ packet: UnsafeRawBufferPointer) throws {
    guard Glibc.write(device.raw, packet.baseAddress, packet.count) == packet.count else {
      throw [EAGAIN, ETIMEDOUT].contains(errno) ? KeyGateError.keyUnresponsive : .unplugged
    }
  }

  private func succeeds(_ step: () throws -> Void) -> Bool {
    guard failure == nil else { return false }
    do { try step() } catch {
      failure = KeyGateError(error)
      stopBlinking()
    }
    return failure == nil
  }

  private func stopBlinking() {
    guard awaitsCBORReply else { return }
    let header = [0] + channel + [Frame.cancel]
    let packet = header + [UInt8](repeating: 0, count: Self.reportSize + 1 - header.count)
    try? packet.withUnsafeBytes(send)
  }
}
