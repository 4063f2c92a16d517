/// authenticatorClientPIN.
extension Authenticator {
  func clientPIN(_ request: CBOR) throws(Status) -> CBOR? {
    let configuration = configuration
    func secret() throws(Status) -> SharedSecret {
      try sharedSecret(version: request[1], peer: request[3])
    }
    switch VirtualKey.PINCommand(rawValue: try required(request[2]?.int)) {
    case .getKeyAgreement:
      _ = try pinProtocol(request[1])
      return [1: agreementKey.cose(label: -25)]
    case .getPINRetries where configuration.supportsPIN:
      if configuration.habits.hangsOnRetriesWithoutPIN, !configuration.hasPIN { transport.hang() }
      let needsReplug = configuration.kind == .ctap21 ? CBOR.bool(wrongPINsInARow >= 3) : nil
      return [3: .int(memory.update { $0.pinTries }), 4: needsReplug]
    case .getUVRetries where configuration.fingerprint != .noSensor:
      return [5: .int(fingerprintTries)]
    case .setPIN where configuration.supportsPIN:
      guard !configuration.hasPIN else { throw .pinAuthInvalid }
      let secret = try secret()
      let new = try required(request[5]?.bytes)
      try secret.verify(required(request[4]?.bytes), over: new)
      try store(secret.decrypt(new))
      return nil
    case .changePIN where configuration.supportsPIN:
      let new = try required(request[5]?.bytes)
      let old = try required(request[6]?.bytes)
      let secret = try secret()
      try secret.verify(required(request[4]?.bytes), over: new + old)
      try checkPIN(secret.decrypt(old))
      try store(secret.decrypt(new))
      return nil
    case .getPINToken:
      let secret = try secret()
      try checkPIN(secret.decrypt(required(request[6]?.bytes)))
      if configuration.forcePINChange { throw .pinInvalid }
      // Before CTAP 2.1 a token had no permissions, and served for everything.
      let permissions: Token.Permissions =
        configuration.hasTokenPermissions ? [.makeCredential, .getAssertion] : .all
      return issueToken(under: secret, for: permissions, relyingParty: nil)
    case .getTokenUsingPIN where configuration.hasTokenPermissions:
      let secret = try secret()
      let permissions = try required(request[9]?.int)
      try checkPIN(secret.decrypt(required(request[6]?.bytes)))
      if configuration.forcePINChange { throw .pinPolicyViolation }
      return issueToken(
        under: secret, for: .init(rawValue: permissions), relyingParty: request[10]?.text)
    case .getTokenUsingUV where configuration.hasTokenPermissions:
      guard configuration.hasFingerprint else { throw .notAllowed }
      let secret = try secret()
      let permissions = try required(request[9]?.int)
      try awaitFingerprint()
      return issueToken(
        under: secret, for: .init(rawValue: permissions), relyingParty: request[10]?.text,
        provesPresence: true)
    default: throw .invalidSubcommand
    }
  }

  func checkPINIsNotBlocked() throws(Status) {
    guard memory.update({ $0.pinTries }) > 0 else { throw .pinBlocked }
    guard wrongPINsInARow < 3 else { throw .pinAuthBlocked }
  }

  private func checkPIN(_ hash: Bytes) throws(Status) {
    memory.update { $0.record.pins += 1 }
    guard configuration.supportsPIN, let pin = configuration.pin else { throw .pinNotSet }
    try checkPINIsNotBlocked()
    guard hash.elementsEqual(Crypto.sha256(Bytes(pin.utf8)).prefix(16)) else {
      agreementKey = KeyPair(.es256)
      wrongPINsInARow += 1
      memory.update { $0.pinTries -= 1 }
      guard memory.update({ $0.pinTries }) > 0 else { throw .pinBlocked }
      throw wrongPINsInARow < 3 ? .pinInvalid : .pinAuthBlocked
    }
    wrongPINsInARow = 0
    hasAcceptedPIN = true
    memory.update {
      $0.pinTries = Memory.pinTries
      $0.fingerprintTries = Memory.fingerprintTries
    }
  }

  private func store(_ padded: Bytes) throws(Status) {
    let configuration = configuration
    let bytes = padded.prefix { $0 != 0 }
    guard padded.count == 64 else { throw .invalidParameter }
    guard bytes.count < 64, let pin = String(validating: bytes, as: UTF8.self),
      pin.unicodeScalars.count >= configuration.minPINLength,
      !configuration.forcePINChange || pin != configuration.pin
    else { throw .pinPolicyViolation }
    token = nil
    memory.update {
      $0.configuration.pin = pin
      $0.configuration.forcePINChange = false
      $0.pinTries = Memory.pinTries
    }
  }

  private func issueToken(
    under secret: SharedSecret, for permissions: Token.Permissions, relyingParty: String?,
    provesPresence: Bool = false
  ) -> CBOR {
    let token = Token(
      version: secret.version, permissions: permissions, relyingParty: relyingParty,
      provesPresence: provesPresence)
    self.token = token
    return [2: .bytes(secret.encrypt(token.value))]
  }
}
