/// authenticatorGetAssertion.
extension Authenticator {
  func getAssertion(_ request: CBOR) throws(Status) -> CBOR {
    let configuration = configuration
    let name = try required(request[1]?.text)
    let challenge = try required(request[2]?.bytes)
    let relyingParty = Crypto.sha256(Bytes(name.utf8))
    let list = request[3]?.array ?? []
    let wantsTouch = request[5]?["up"]?.bool ?? true
    let saltRequest = configuration.hmacSecret ? request[4]?["hmac-secret"] : nil
    if saltRequest != nil, !wantsTouch { throw .unsupportedOption }
    if !wantsTouch, configuration.habits.announcesTouchWhenSilent {
      transport.announce(.awaitingTouch)
    }
    if !wantsTouch, let answer = try unsignedSilentAnswer() { return answer }

    var flags = try verifyUser(
      proof: request[6], version: request[7], options: request[5], challenge: challenge,
      relyingParty: name, permission: .getAssertion,
      isDemanded: configuration.alwaysUv && wantsTouch)
    let verified = flags.contains(.verified)
    let credential = try find(in: list, relyingParty: relyingParty, verified: verified)
    let blinksForStrangers =
      (configuration.kind == .ctap20 && !configuration.habits.refusesStrangersAtOnce)
      || configuration.habits.blinksForStrangers
    if wantsTouch, !flags.contains(.present), credential != nil || blinksForStrangers {
      if credential == nil { try awaitQuickCancel() }
      try awaitTouch()
    }
    guard let credential else { throw .noCredentials }
    if wantsTouch { flags.insert(.present) } else { flags.remove(.present) }

    var extensions: CBOR?
    if let saltRequest, credential.hasHMACSecret {
      let isOtherSecret = verified && !configuration.habits.hasOneSecret
      extensions = ["hmac-secret": .bytes(try hmacSecret(saltRequest, credential, isOtherSecret))]
    }
    try spendSigningTime()
    var assertion = assert(
      credential, relyingParty: relyingParty, challenge: challenge, flags: flags,
      extensions: extensions)
    if !wantsTouch, configuration.habits.silentAnswer == .falseSignature {
      assertion.signature = Self.falseSignature
    }
    let descriptor: CBOR = ["id": .bytes(assertion.credentialID), "type": "public-key"]
    return [
      1: configuration.omitsSoleCredential && list.count == 1 ? nil : descriptor,
      2: .bytes(assertion.data), 3: .bytes(assertion.signature),
    ]
  }

  /// Well-formed DER, in which both numbers are 10.
  private static let falseSignature: Bytes = [0x30, 0x06, 0x02, 0x01, 0x0a, 0x02, 0x01, 0x0a]

  /// The answers that a key gives before it has looked for the credential.
  private func unsignedSilentAnswer() throws(Status) -> CBOR? {
    switch configuration.habits.silentAnswer {
    case .refused: throw .unsupportedOption
    case .waits:
      // Unlocking the device is no touch, so no setting of the touch ends this wait.
      transport.announce(.awaitingTouch)
      let end = Duration.monotonicNow + configuration.touchTimeout
      while .monotonicNow < end { try transport.attend(.awaitingTouch, until: end) }
      throw .operationDenied
    case .madeUp where configuration.hasPIN && !hasAcceptedPIN:
      let descriptor: CBOR = ["id": .bytes(Crypto.random(16)), "type": "public-key"]
      return [1: descriptor, 2: .bytes(.zeros(37)), 3: .bytes(Self.falseSignature)]
    case .signed, .falseSignature, .madeUp: return nil
    }
  }

  private func hmacSecret(
    _ request: CBOR, _ credential: Credential, _ verified: Bool
  ) throws(Status) -> Bytes {
    let secret = try sharedSecret(version: request[4] ?? 1, peer: request[1])
    let encrypted = try required(request[2]?.bytes)
    try secret.verify(required(request[3]?.bytes), over: encrypted)
    let salts = try secret.decrypt(encrypted)
    guard salts.count == 32 || salts.count == 64 else { throw .invalidLength }
    return secret.encrypt(
      stride(from: 0, to: salts.count, by: 32).flatMap {
        credential.hmacSecret(salt: Bytes(salts[$0..<$0 + 32]), verified: verified)
      })
  }
}
