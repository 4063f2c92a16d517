/// The flags of authenticator data.
struct Flags: OptionSet {
  let rawValue: UInt8
  static let present = Self(rawValue: 0x01)
  static let verified = Self(rawValue: 0x04)
  static let credentialData = Self(rawValue: 0x40)
  static let extensions = Self(rawValue: 0x80)
}

/// A pinUvAuthToken: proof that a PIN or a finger was accepted.
struct Token {
  struct Permissions: OptionSet {
    let rawValue: Int
    static let makeCredential = Self(rawValue: 1)
    static let getAssertion = Self(rawValue: 2)
    static let credentialManagement = Self(rawValue: 4)
    static let bioEnrollment = Self(rawValue: 8)
    static let config = Self(rawValue: 32)
    static let all = Self(rawValue: 63)
  }

  let value = Crypto.random(32)
  let version: VirtualKey.PINProtocol
  let permissions: Permissions
  let relyingParty: String?
  /// A finger on the sensor is a touch as well.
  let provesPresence: Bool
}

extension Authenticator {
  /// Settles user verification for makeCredential or getAssertion.
  /// - Parameter isDemanded: Whether the key insists on it when the client does not ask.
  func verifyUser(
    proof: CBOR?, version: CBOR?, options: CBOR?, challenge: Bytes, relyingParty: String,
    permission: Token.Permissions, isDemanded: Bool
  ) throws(Status) -> Flags {
    let configuration = configuration
    if let proof = proof?.bytes {
      // An empty proof is how clients let a touch choose among keys.
      if proof.isEmpty {
        try awaitTouch()
        throw configuration.hasPIN ? .pinInvalid : .pinNotSet
      }
      let version = try pinProtocol(version)
      guard let token, token.version == version, token.permissions.contains(permission),
        token.relyingParty ?? relyingParty == relyingParty,
        proof == version.authenticate(challenge, key: token.value)
      else { throw .pinAuthInvalid }
      if configuration.kind == .ctap21, options?["up"]?.bool != false { self.token = nil }
      return token.provesPresence ? [.verified, .present] : .verified
    }
    let isAsked = options?["uv"]?.bool == true
    if isAsked, !configuration.hasFingerprint {
      throw configuration.kind == .ctap21 ? .invalidOption : .unsupportedOption
    }
    if isAsked, configuration.habits.verifiesOnScreen {
      guard configuration.pin != nil else { throw .unsupportedOption }
      try awaitTouch()
      return [.verified, .present]
    }
    if configuration.habits.callsPINAParameter, configuration.hasPIN, options?["up"]?.bool != false
    {
      throw .missingParameter
    }
    let isUnasked =
      configuration.habits.verifiesUnasked && configuration.hasFingerprint
      && options?["up"]?.bool != false
    guard isAsked || isDemanded || isUnasked else { return [] }
    guard configuration.hasFingerprint, isAsked || configuration.alwaysUv || isUnasked else {
      throw .pinRequired
    }
    do {
      try awaitFingerprint()
    } catch .uvInvalid {
      throw .operationDenied
    } catch .uvBlocked {
      throw .pinRequired
    }
    return [.verified, .present]
  }

  /// Throws unless `proof` shows that the client has the token, and the token allows this.
  func checkProof(
    _ proof: CBOR?, version: CBOR?, over message: Bytes, for permission: Token.Permissions
  ) throws(Status) {
    guard let proof = proof?.bytes else { throw .pinRequired }
    let version = try pinProtocol(version)
    guard let token, token.permissions.contains(permission),
      proof == version.authenticate(message, key: token.value)
    else { throw .pinAuthInvalid }
  }

  func pinProtocol(_ number: CBOR?) throws(Status) -> VirtualKey.PINProtocol {
    guard let version = VirtualKey.PINProtocol(rawValue: try required(number?.int)),
      configuration.offeredPINProtocols.contains(version)
    else { throw .invalidParameter }
    return version
  }

  func sharedSecret(version: CBOR?, peer: CBOR?) throws(Status) -> SharedSecret {
    guard let agreed = agreementKey.agree(with: try required(peer)) else { throw .invalidParameter }
    return SharedSecret(try pinProtocol(version), agreed: agreed)
  }
}
