import KeyGateProof

/// An open key during a race. Asking it through this type tells the race what the key is doing.
package struct OpenKey {
  /// CTAP 2.1 has a key wait at least 10 seconds for a person, and then answer "denied".
  private static let shortestKeyTimeout = Duration.milliseconds(9500)

  package let authenticator: any Authenticator
  /// The race has this key alone, because an earlier step settled on it.
  let isAlreadyChosen: Bool
  /// It is a card that was not seen to arrive during this race, so nobody may be there.
  let isRestingCard: Bool
  package let report: (Race.KeyEvent) -> Void
  /// Waits for the race's reply to `asksAboutRivals`.
  let awaitRivals: () throws -> Bool

  package var info: KeyInfo { authenticator.info }
  package var node: KeyNode { authenticator.node }

  /// Says that the request is meant for this key, or, if it `mayBeStranger`, may be.
  package func reportMatch(mayBeStranger: Bool = false) {
    report(.matched(mayBeStranger: mayBeStranger))
  }

  /// Asks for a touch that picks this key, if another attached key could serve the request too.
  package func selectAmongRivals() throws {
    report(.asksAboutRivals)
    if try awaitRivals() { _ = try select() }
  }

  /// `isSureToBlink` is false where the key may not hold the credential.
  package func sign(
    _ request: AssertionRequest, isSureToBlink: Bool = true, onBlink: @escaping () -> Void = {}
  ) throws -> AssertionReply {
    try prompting(for: request.verification, isSureToBlink: isSureToBlink) { noteBlink in
      try authenticator.getAssertion(request) {
        noteBlink()
        onBlink()
      }
    }
  }

  package func makeCredential(_ request: CredentialRequest) throws -> Credential {
    try prompting(for: request.verification, isSureToBlink: true) {
      try authenticator.makeCredential(request, onWaiting: $0)
    }
  }

  /// Asks for a touch that picks this key, and returns whether the key waited for one.
  func select() throws -> Bool {
    guard !node.isCard else { return try promptingCard(for: .none) { _ in true } }
    return try prompting(.chooseKey, isSureToBlink: true, authenticator.waitForSelection)
  }

  /// Asks for a touch that picks this key, and has the key sign for it.
  func select(signing request: AssertionRequest) throws -> AssertionReply {
    guard !node.isCard else { return try sign(request) }
    return try prompting(.chooseKey, isSureToBlink: true) {
      try authenticator.getAssertion(request, onWaiting: $0)
    }
  }

  private func prompting<Value>(
    for verification: Verification, isSureToBlink: Bool,
    _ ask: (@escaping Authenticator.OnWaiting) throws -> Value
  ) throws -> Value {
    switch verification {
    case .none where node.isCard, .pin where node.isCard, .rememberedPIN where node.isCard:
      return try promptingCard(for: verification, ask)
    case .none: return try prompting(.touch, isSureToBlink: isSureToBlink, ask)
    // A wrong PIN, like a foreign credential, is refused before the key blinks.
    case .pin, .rememberedPIN: return try prompting(.touch, isSureToBlink: false, ask)
    case .fingerprint:
      let progress: AuthenticationProgress = info.verifiesOnScreen ? .confirmOnKey : .fingerprint
      return try prompting(progress, isSureToBlink: isSureToBlink, ask)
    }
  }

  /// A card signs at once, with no button. A person is there only if they have just tapped it, or
  /// have typed its PIN.
  private func promptingCard<Value>(
    for verification: Verification, _ ask: (@escaping Authenticator.OnWaiting) throws -> Value
  ) throws -> Value {
    reportMatch()
    guard !isRestingCard || verification.isTyped else { throw KeyGateError.cardWasNotTapped }
    // A card counts being powered as a touch for one request, and only for a while.
    func askOnce() throws -> Value? {
      do { return try prompting(.holdCard, isSureToBlink: true, ask) } catch let status
        as FidoStatus
        where status.wantsAnotherTap
      {
        return nil
      }
    }
    if let value = try askOnce() { return value }
    guard authenticator.pinStatus == .accepted else { throw KeyGateError.cardWasNotTapped }
    try authenticator.resetCard()
    guard let value = try askOnce() else { throw KeyGateError.cardWasNotTapped }
    return value
  }

  func prompting<Value>(
    _ progress: AuthenticationProgress, isSureToBlink: Bool,
    _ ask: (@escaping Authenticator.OnWaiting) throws -> Value
  ) throws -> Value {
    report(.asked(progress, isSureToBlink: isSureToBlink))
    var hasBlinked = false
    func noteBlink() {
      if !hasBlinked { report(.blinks) }
      hasBlinked = true
    }
    // A U2F key is polled, and never says that it waits.
    if !info.isFido2 { noteBlink() }
    while true {
      let asked = ContinuousClock.now
      do {
        let value = try ask(noteBlink)
        report(.answered(isAccepted: true))
        return value
      } catch {
        // Keys give up after about 30 s, but the request's own timeout decides. Asking again
        // would resend a PIN, so a request that had one ends here.
        let keyGaveUp = Self.isKeysOwnTimeout(error, after: .now - asked)
        if keyGaveUp, authenticator.pinStatus == .notSent { continue }
        report(.answered(isAccepted: false))
        throw keyGaveUp ? KeyGateError.timedOut : error
      }
    }
  }

  private static func isKeysOwnTimeout(_ error: any Error, after wait: Duration) -> Bool {
    if error as? FidoStatus == .denied { return wait > shortestKeyTimeout }
    return KeyGateError(error).code == .timedOut && wait > .seconds(1)
  }
}
