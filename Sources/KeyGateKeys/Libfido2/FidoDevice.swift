import CFido2
import Glibc
import KeyGateOS
import KeyGateProof

/// A key or a card, open through libfido2. No other program gets it until this is released.
final class FidoDevice: Authenticator {
  private static let busyPatience = Duration.seconds(1)
  /// How long a command is repeated while the key answers that it is busy.
  private static let recoveryPatience = Duration.milliseconds(2500)
  private static let answerPatience = Duration.seconds(3)

  let node: KeyNode
  let link: any KeyLink
  private(set) var info = KeyInfo()
  var pinStatus = PINStatus.notSent
  private(set) var handle = fido_dev_new()

  /// Opens the key with two round trips, INIT and getInfo.
  static func open(
    _ node: KeyNode, cancellation: Cancellation, through link: () throws -> any KeyLink
  )
    throws -> FidoDevice
  {
    let giveUp = ContinuousClock.now + busyPatience
    while true {
      do { return try FidoDevice(node, link()) } catch let error as KeyGateError {
        guard error.code == .keyBusy, .now < giveUp else { throw error }
        try cancellation.sleep(for: .milliseconds(25))
      }
    }
  }

  private init(_ node: KeyNode, _ link: any KeyLink) throws {
    self.node = node
    self.link = link
    initializeFido()
    guard handle != nil else { throw SystemError(ENOMEM) }
    try link.attach(to: handle)
    do {
      try promptly { try call { fido_dev_open(handle, link.address) } }
      guard fido_dev_is_fido2(handle) else { return }
      info = try readInfo { KeyInfo($0, deviceVersion: Self.version(of: handle)) }
    } catch is FidoStatus { throw KeyGateError.keyUnresponsive }
    link.state.hasStandardBioCommand = info.hasStandardBioCommand
  }

  /// What the key gave as its own version when the channel was opened.
  static func version(of handle: OpaquePointer?) -> String {
    let parts = [fido_dev_major(handle), fido_dev_minor(handle), fido_dev_build(handle)]
    return parts.map(String.init).joined(separator: ".")
  }

  deinit {
    if handle != nil { fido_dev_close(handle) }
    fido_dev_free(&handle)
  }

  /// Runs one libfido2 call. The link knows better than libfido2 why I/O failed.
  func call(_ body: () -> Int32) throws {
    link.state.beginCall()
    let code = body()
    if let failure = link.state.failure { throw failure }
    // libfido2 has no code of its own for this.
    if code == FIDO_ERR_INTERNAL, info.lacksPINProtocol { throw KeyGateError.noPINProtocol }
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

  func callWithNoTouch(_ verification: Verification, _ body: (UnsafePointer<CChar>?) -> Int32)
    throws
  {
    try call(with: verification, onWaiting: {}, body)
  }

  private func reportingWaits<Result>(
    to onWaiting: @escaping OnWaiting, _ body: () throws -> Result
  ) throws -> Result {
    link.state.onWaitingForPerson = onWaiting
    defer {
      link.state.onWaitingForPerson = {}
      pinStatus = link.state.pinStatus
    }
    return try outwaitingBusy(body)
  }

  /// Repeats `body` while the key says that it is busy, as a YubiKey Bio does after a failed finger.
  /// A PIN is never sent twice.
  func outwaitingBusy<Result>(_ body: () throws -> Result) throws -> Result {
    let giveUp = ContinuousClock.now + Self.recoveryPatience
    while true {
      do { return try body() } catch let error as KeyGateError where error.code == .keyBusy {
        guard .now < giveUp, link.state.pinStatus == .notSent else { throw error }
        try link.state.cancellation.sleep(for: .milliseconds(100))
      }
    }
  }

  /// Runs calls that need no person, so that a hung key fails them.
  func promptly<Result>(_ body: () throws -> Result) rethrows -> Result {
    link.state.deadline = .now + Self.answerPatience
    link.state.forbidsWaiting = true
    defer {
      link.state.deadline = nil
      link.state.forbidsWaiting = false
    }
    return try body()
  }

  /// `fido_dev_get_retry_count`, which spends no try.
  func pinTries() throws -> Int {
    var count: Int32 = 0
    try outwaitingBusy { try promptly { try call { fido_dev_get_retry_count(handle, &count) } } }
    return Int(count)
  }

  func resetCard() throws { try (link as? CardLink)?.resetCard() }

  /// `fido_dev_get_touch_begin`.
  func waitForSelection(onWaiting: @escaping OnWaiting) throws -> Bool {
    try reportingWaits(to: onWaiting) {
      let asked = ContinuousClock.now
      try pollSelection()
      return link.state.hasWaitedForPerson || .now - asked > .milliseconds(500)
    }
  }

  private func pollSelection() throws {
    try call { fido_dev_get_touch_begin(handle) }
    var touched: Int32 = 0
    while true {
      try call { fido_dev_get_touch_status(handle, &touched, -1) }
      if touched != 0 { return }
      guard !info.isFido2 else { throw FidoStatus.garbled }
      try link.state.cancellation.sleep(for: .milliseconds(200))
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
}
