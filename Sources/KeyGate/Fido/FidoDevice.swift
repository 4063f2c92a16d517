import CFido2
import Glibc

/// An open key. It belongs to one thread, and holds the device's lock until it is released.
final class FidoDevice {
  /// How the person proves who they are, beyond the touch.
  enum Verification {
    case none
    case fingerprint
    case pin(SecretBytes)
  }

  private static let busyPatience = Duration.seconds(1)
  /// How long a command is repeated while the key answers that it is busy.
  private static let recoveryPatience = Duration.milliseconds(2500)
  private static let answerPatience = Duration.seconds(3)

  let node: KeyNode
  let link: HIDLink
  private(set) var info = KeyInfo()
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
      if fido_dev_is_fido2(handle) { try readInfo() }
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

  func call(with verification: Verification, _ body: (UnsafePointer<CChar>?) -> Int32) throws {
    guard case .pin(let pin) = verification else {
      return try outwaitingBusy { try call { body(nil) } }
    }
    // The PIN leaves with the second command.
    try outwaitingBusy(
      mayRepeat: { link.commands.count < 2 }, { try call { pin.withCString(body) } })
  }

  /// Repeats `body` while the key says that it is busy, as a YubiKey Bio does after a failed finger.
  func outwaitingBusy<Result>(mayRepeat: () -> Bool = { true }, _ body: () throws -> Result) throws
    -> Result
  {
    let giveUp = ContinuousClock.now + Self.recoveryPatience
    while true {
      do { return try body() } catch let error as KeyGateError where error.code == .keyBusy {
        guard .now < giveUp, mayRepeat() else { throw error }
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

  /// Whether the last call sent a PIN and went no further, so that the PIN may have been wrong.
  var stoppedAtPIN: Bool { link.commands == [.clientPIN, .clientPIN] }

  /// `fido_dev_get_retry_count`, which spends no try.
  func pinTries() throws -> Int {
    var count: Int32 = 0
    try outwaitingBusy { try promptly { try call { fido_dev_get_retry_count(handle, &count) } } }
    return Int(count)
  }

  /// Blinks until touched. The touch is unsigned: it picks a key and proves nothing.
  /// Returns whether the key waited at all, since one that answers at once was not touched.
  func waitForSelection() throws -> Bool {
    try outwaitingBusy {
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

  private func readInfo() throws {
    var reply = fido_cbor_info_new()
    defer { fido_cbor_info_free(&reply) }
    guard let reply else { throw SystemError(ENOMEM) }
    link.replayInfo()
    try call { fido_dev_get_cbor_info(handle, reply) }
    info = KeyInfo(reply)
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

/// libfido2's set-up is per thread.
func initializeFido() {
  // libfido2 takes a key whose getInfo is unusable, such as a YubiKey 4's, for a U2F key.
  fido_init(0)
  // FIDO_DEBUG in the environment would otherwise dump every message to stderr.
  fido_set_log_handler { _ in }
}
