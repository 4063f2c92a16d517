import CFido2
import Glibc
import KeyGateHidraw
import KeyGateOS
import KeyGateProof

/// The reports between libfido2 and one key. libfido2's own I/O cannot be interrupted, waits 21 s
/// for a busy key and gives one code for every failure; this link mends all three.
final class HIDLink: KeyLink {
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

  /// How long a key gets to confirm that it has stopped blinking.
  private static let timeToStop = Duration.milliseconds(250)

  let state: LinkState
  private let device: Descriptor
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
  private var capabilities: UInt8 = 0

  /// It holds the device's lock until it is released.
  init(to node: KeyNode, on bus: any KeyBus, cancellation: Cancellation) throws {
    do { device = try bus.open(node) } catch {
      switch error.code {
      case EACCES, EPERM: throw KeyGateError.permissionDenied(node.path)
      case ENOENT, ENODEV, ENXIO, EIO: throw KeyGateError.unplugged
      default: throw error
      }
    }
    state = LinkState(cancellation)
    guard try device.tryLock() else { throw KeyGateError.keyBusy }
  }

  func attach(to device: OpaquePointer?) throws {
    var functions = fido_dev_io_t(
      open: { linkAtAddress($0) },
      close: { _ in },
      read: { link, report, count, _ in
        let link = Unmanaged<HIDLink>.fromOpaque(link!).takeUnretainedValue()
        return link.read(into: .init(start: report, count: count)) ? Int32(count) : -1
      },
      write: { link, packet, count in
        let link = Unmanaged<HIDLink>.fromOpaque(link!).takeUnretainedValue()
        return link.write(Array(UnsafeBufferPointer(start: packet, count: count)))
          ? Int32(count) : -1
      })
    try FidoStatus.check(fido_dev_set_io_functions(device, &functions))
  }

  func replayInfo() { replay = infoReply[...] }

  func describeTransport(of device: OpaquePointer?) -> String {
    "CTAPHID \(fido_dev_protocol(device)), device version \(FidoDevice.version(of: device)), "
      + "capabilities 0x\(capabilities.hexText)"
  }

  /// `packet` is a zero, then the report.
  private func write(_ packet: [UInt8]) -> Bool {
    guard replay.isEmpty else { return true }
    var packet = packet
    let startsMessage = packet[5] & 0x80 != 0
    return state.succeeds {
      // Stopping between the packets of one message would leave the key waiting for the rest.
      if startsMessage {
        try state.cancellation.check()
        channel = Array(packet[1...4])
        isReplyAbandoned = true
        if packet[5] == Frame.initialize { nonce = Array(packet[8..<16]) }
        awaitsCBORReply = packet[5] == Frame.cbor
        command = awaitsCBORReply ? state.beginCommand(&packet[8...]) : nil
      }
      try send(packet)
    } orElse: {
      stopBlinking()
    }
  }

  private func read(into report: UnsafeMutableRawBufferPointer) -> Bool {
    if let recorded = replay.popFirst() {
      report.copyBytes(from: recorded)
      return true
    }
    return state.succeeds {
      repeat {
        guard try receive(into: report) == report.count else { throw FidoStatus.garbled }
      } while !isOurs(report) || isLeftOver(report)
      try note(report)
    } orElse: {
      stopBlinking()
    }
  }

  private func note(_ report: UnsafeMutableRawBufferPointer) throws {
    if report[4] == Frame.keepalive {
      guard report[7] == Frame.presenceNeeded else { return }
      if state.forbidsWaiting { sendCancel() }
      return state.noteWaitForPerson()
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
    while try state.cancellation.wait(for: device.raw, until: state.deadline),
      state.deadline.map({ .now < $0 }) ?? true
    {
      let count = Glibc.read(device.raw, report.baseAddress, report.count)
      if count > 0 { return count }
      // A wake-up with nothing to read is not a hang-up.
      guard count < 0, [EAGAIN, EINTR].contains(errno) else { throw KeyGateError.unplugged }
    }
    throw KeyGateError.keyUnresponsive
  }

  private func send(_ packet: [UInt8]) throws {
    guard Glibc.write(device.raw, packet, packet.count) == packet.count else {
      throw [EAGAIN, ETIMEDOUT].contains(errno) ? KeyGateError.keyUnresponsive : .unplugged
    }
  }

  /// Some keys miss a CANCEL, so it is repeated until the key ends the request with a reply.
  private func stopBlinking() {
    // A request that has a deadline needs no person, so its key is not blinking.
    let giveUp = ContinuousClock.now + (state.deadline == nil ? Self.timeToStop : .zero)
    repeat {
      sendCancel()
      discardReports(until: min(giveUp, .now + .milliseconds(25)))
    } while awaitsCBORReply && .now < giveUp
  }

  private func sendCancel() {
    guard awaitsCBORReply else { return }
    let header = [0] + channel + [Frame.cancel]
    do { try send(header + repeatElement(0, count: Self.reportSize + 1 - header.count)) } catch {
      awaitsCBORReply = false
    }
  }

  /// It ends early at the start of the reply that is awaited.
  private func discardReports(until deadline: ContinuousClock.Instant) {
    var bytes = [UInt8](repeating: 0, count: Self.reportSize)
    bytes.withUnsafeMutableBytes { report in
      while awaitsCBORReply, .now < deadline,
        !waitForInput(on: [device.raw], for: deadline - .now).isEmpty
      {
        let count = Glibc.read(device.raw, report.baseAddress, report.count)
        let isReply = isOurs(report) && !isLeftOver(report) && report[4] != Frame.keepalive
        awaitsCBORReply = count == report.count && !isReply
      }
    }
  }
}
