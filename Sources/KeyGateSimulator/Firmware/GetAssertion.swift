/// authenticatorGetAssertion.
extension Authenticator {
  func getAssertion(_ request: CBOR) throws(Status) -> CBOR {
    let configuration = configuration
    let (name, challenge) = (try required(request[1]?.text), try required(request[2]?.bytes))
    let (relyingParty, list) = (Crypto.sha256(Bytes(name.utf8)), request[3]?.array ?? [])
    let wantsTouch = request[5]?["up"]?.bool ?? true
    let saltRequest = configuration.hmacSecret ? request[4]?["hmac-secret"] : nil
    if saltRequest != nil, !wantsTouch { throw .unsupportedOption }

    var flags = try verifyUser(
      proof: request[6], version: request[7], options: request[5], challenge: challenge,
      relyingParty: name, permission: .getAssertion,
      isDemanded: configuration.alwaysUv && wantsTouch)
    let verified = flags.contains(.verified)
    let credential = try find(in: list, relyingParty: relyingParty, verified: verified)
    if wantsTouch, !flags.contains(.present), credential != nil || configuration.kind == .ctap20 {
      try awaitTouch()
    }
    guard let credential else { throw .noCredentials }
    if wantsTouch { flags.insert(.present) } else { flags.remove(.present) }

    var extensions: CBOR?
    if let saltRequest, credential.hasHMACSecret {
      extensions = ["hmac-secret": .bytes(try hmacSecret(saltRequest, credential, verified))]
    }
    try spendSigningTime()
    let assertion = assert(
      credential, relyingParty: relyingParty, challenge: challenge, flags: flags,
      extensions: extensions)
    let descriptor: CBOR = ["id": .bytes(assertion.credentialID), "type": "public-key"]
    return [
      1: configuration.omitsSoleCredential && list.count == 1 ? nil : descriptor,
      2: .bytes(assertion.data), 3: .bytes(assertion.signature),
    ]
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
