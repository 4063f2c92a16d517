/// Waiting for a person.
extension Authenticator {
  func awaitTouch(onSensor: Bool = false) throws(Status) {
    if configuration.isCard, !onSensor {
      guard takeTap() else { throw .upRequired }
      return
    }
    defer { hasBeenTouched = true }
    if isTouchedAlready { return }
    _ = port.blink()
    defer { port.stopBlinking() }
    transport.announce(.awaitingTouch)
    while true {
      let configuration = configuration
      let blink = port.blink()
      let touchTime =
        onSensor && configuration.fingerprint == .neverPresented ? nil : touchTime(blink)
      let now = Duration.monotonicNow
      let limit = blink.start + configuration.touchTimeout
      if let touchTime, touchTime <= now { return memory.update { $0.record.touches += 1 } }
      if configuration.touch == .decline { throw .operationDenied }
      if configuration.touch == .timeOut || now >= limit { throw timeoutStatus }
      try transport.attend(.awaitingTouch, until: min(touchTime ?? limit, limit))
    }
  }

  /// No finger is quicker than a client that cancels as soon as the key blinks.
  func awaitQuickCancel() throws(Status) {
    guard configuration.touch == .now, !configuration.isCard, !isTouchedAlready else { return }
    let end = port.blink().start + .milliseconds(500)
    transport.announce(.awaitingTouch)
    do {
      while .monotonicNow < end { try transport.attend(.awaitingTouch, until: end) }
    } catch {
      port.stopBlinking()
      throw error
    }
  }

  private var isTouchedAlready: Bool {
    guard !configuration.habits.hasFingerHeldOn else { return true }
    return !hasBeenTouched
      && .monotonicNow < port.pluggedInAt + configuration.habits.pluggingCountsAsTouch
  }

  /// CTAP has a card count being powered as a touch, for one request.
  private func takeTap() -> Bool {
    guard !hasBeenTouched else { return false }
    hasBeenTouched = true
    memory.update { $0.record.touches += 1 }
    return true
  }

  /// U2F's way: answers at once, and blinks for as long as the client keeps asking.
  func pollTouch() -> Bool {
    if configuration.isCard { return takeTap() }
    guard let time = touchTime(port.blink(for: .milliseconds(500))), time <= .monotonicNow else {
      return false
    }
    port.stopBlinking()
    memory.update { $0.record.touches += 1 }
    return true
  }

  var fingerprintTries: Int {
    configuration.fingerprint == .blocked ? 0 : memory.update { $0.fingerprintTries }
  }

  func awaitFingerprint() throws(Status) {
    guard fingerprintTries > 0, memory.update({ $0.pinTries }) > 0 else { throw .uvBlocked }
    try awaitTouch(onSensor: true)
    let matches = configuration.fingerprint == .match
    memory.update {
      if matches { $0.record.matches += 1 }
      $0.fingerprintTries = matches ? Memory.fingerprintTries : $0.fingerprintTries - 1
    }
    if !matches { transport.busyUntil = .monotonicNow + configuration.habits.busyAfterMiss }
    guard matches else { throw fingerprintTries > 0 ? .uvInvalid : .uvBlocked }
  }

  private var timeoutStatus: Status {
    switch configuration.habits.timeoutAnswer {
    case .userActionTimeout: .userActionTimeout
    case .actionTimeout: .actionTimeout
    case .denied: .operationDenied
    }
  }

  private func touchTime(_ blink: (start: Duration, isTouched: Bool)) -> Duration? {
    if blink.isTouched { return blink.start }
    return switch configuration.touch {
    case .now: blink.start
    case .after(let delay): blink.start + delay
    case .manual, .decline, .timeOut: nil
    }
  }
}
