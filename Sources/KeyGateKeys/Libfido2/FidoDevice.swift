import CFido2
import Glibc
import KeyGateHidraw
import KeyGateOS
import KeyGateProof

/// A HID key, open through libfido2. It holds the device's lock until it is released.
final class FidoDevice: Authenticator {
  private static let busyPatience = Duration.seconds(1)
  /// How long a command is repeated while the key answers that it is busy.
  private static let recoveryPatience = Duration.milliseconds(2500)
  private static let answerPatience = Duration.seconds(3)

  let node: KeyNode
  let link: HIDLink
  private(set) var info = KeyInfo()
  private(set) var pinStatus = PINStatus.notSent
  private(set) var handle = fido_dev_new()

  /// Opens the key with two round trips, INIT and getInfo.
  static func open(_ node: KeyNode, on bus: any KeyBus, cancellation: Cancellation) throws
    -> FidoDevice
  {
    let giveUp = ContinuousClock.now + busyPatience
    while true {
      do { return try FidoDevice(node, bus, cancellation) } catch let error as KeyGateError {
        guard error.code == .keyBusy, .now < giveUp else { throw error }
        try cancellation.sleep(for: .milliseconds(25))
      }
    }
  }

  private init(_ node: KeyNode, _ bus: any KeyBus, _ cancellation: Cancellation) throws {
    let descriptor: Descriptor
    do { descriptor = try bus.open(node) } catch {
      switch error.code {
      case EACCES, EPERM: throw KeyGateError.permissionDenied(node.path)
      case ENOENT, ENODEV, ENXIO, EIO: throw KeyGateError.unplugged
      default: throw error
      }
    }
    self.node = node
    link = HIDLink(descriptor, cancellation: cancellation)
    guard try descriptor.tryLock() else { throw KeyGateError.keyBusy }

    initializeFido()
    var functions = Self.linkFunctions
    guard handle != nil else { throw SystemError(ENOMEM) }
    try FidoStatus.check(fido_dev_set_io_functions(handle, &functions))
    // The path is all that libfido2 hands to `open`, so it carries the link's address.
    let address = UInt(bitPattern: Unmanaged.passUnretained(link).toOpaque())
    do {
      try promptly { try call { fido_dev_open(handle, String(address)) } }
      if fido_dev_is_fido2(handle) { info = try readInfo(as: KeyInfo.init) }
    } catch is FidoStatus { throw KeyGateError.keyUnresponsive }
  }

  deinit {
    if handle != nil { fido_dev_close(handle) }
    fido_dev_free(&handle)
  }

  /// Runs one libfido2 call. The link knows better than libfido2 why I/O failed.
  func call(_ body: () -> Int32) throws {
    link.beginCall()
    let code = body()
    if let failure = link.failure { throw failure }
    try FidoStatus.check(code)
  }

  /// Runs a libfido2 call that waits for a person. `body` gets the PIN, if there is one.
  func call(
    with verification: Verification, onWaiting: @escaping OnWaiting,
    _ body: (UnsafePointer<CChar>?) -> Int32
  ) throws {
    try reportingWaits(to: onWaiting) {
      guard case .pin(let pin) = verification else { return try call { body(nil) } }
      try call { pin.withCString(body) }
    }
  }

  private func reportingWaits<Result>(
    to onWaiting: @escaping OnWaiting, _ body: () throws -> Result
  ) throws -> Result {
    link.onWaitingForPerson = onWaiting
    defer {
      link.onWaitingForPerson = {}
      pinStatus = link.pinStatus
    }
    return try outwaitingBusy(body)
  }

  /// Repeats `body` while the key says that it is busy, as a YubiKey Bio does after a failed finger.
  /// A PIN is never sent twice.
  func outwaitingBusy<Result>(_ body: () throws -> Result) throws -> Result {
    let giveUp = ContinuousClock.now + Self.recoveryPatience
    while true {
      do { return try body() } catch let error as KeyGateError where error.code == .keyBusy {
        guard .now < giveUp, link.pinStatus == .notSent else { throw error }
        try link.cancellation.sleep(for: .milliseconds(100))
      }
    }
  }

  /// Runs calls that need no person, so that a hung key fails them.
  func promptly<Result>(_ body: () throws -> Result) rethrows -> Result {
    link.deadline = .now + Self.answerPatience
    link.forbidsWaiting = true
    defer {
      link.deadline = nil
      link.forbidsWaiting = false
    }
    return try body()
  }

  /// `fido_dev_get_retry_count`, which spends no try.
  func pinTries() throws -> Int {
    var count: Int32 = 0
    try outwaitingBusy { try promptly { try call { fido_dev_get_retry_count(handle, &count) } } }
    return Int(count)
  }

  /// `fido_dev_get_touch_begin`.
  func waitForSelection(onWaiting: @escaping OnWaiting) throws -> Bool {
    try reportingWaits(to: onWaiting) {
      let asked = ContinuousClock.now
      try pollSelection()
      return link.hasWaitedForPerson || .now - asked > .milliseconds(500)
    }
  }

  private func pollSelection() throws {
    try call { fido_dev_get_touch_begin(handle) }
    var touched: Int32 = 0
    while true {
      try call { fido_dev_get_touch_status(handle, &touched, -1) }
      if touched != 0 { return }
      guard !info.isFido2 else { throw FidoStatus.garbled }
      try link.cancellation.sleep(for: .milliseconds(200))
    }
  }

  /// Gives `read` the `fido_cbor_info_t` that the key sent when it was opened.
  func readInfo<Value>(as read: (OpaquePointer) -> Value) throws -> Value {
    var reply = fido_cbor_info_new()
    defer { fido_cbor_info_free(&reply) }
    guard let reply else { throw SystemError(ENOMEM) }
    link.replayInfo()
    try call { fido_dev_get_cbor_info(handle, reply) }
    return read(reply)
  }

  private static var linkFunctions: fido_dev_io_t {
    fido_dev_io_t(
      open: { UInt(String(cString: $0!)).flatMap(UnsafeMutableRawPointer.init(bitPattern:)) },
      close: { _ in },
      read: { link, report, count, _ in
        let link = Unmanaged<HIDLink>.fromOpaque(link!).takeUnretainedValue()
        return link.read(into: .init(start: report, count: count)) ? Int32(count) : -1
      },
      write: { link, packet, count in
        let link = Unmanaged<HIDLink>.fromOpaque(link!).takeUnretainedValue()
        return link.write(.init(start: packet, count: count)) ? Int32(count) : -1
      })
  }
}
