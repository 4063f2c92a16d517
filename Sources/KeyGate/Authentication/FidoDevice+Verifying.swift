typealias VerifiedAction<Value> =
  @Sendable (FidoDevice, Lane, FidoDevice.Verification) throws -> Value

extension FidoDevice.Verification {
  var strength: Policy {
    switch self {
    case .none: .touch
    case .pin: .verify
    case .fingerprint: .fingerprint
    }
  }
}

/// Why a key may be given a PIN.
enum PINRecipient {
  /// It signed for this credential with no touch.
  case proven(KeyRecord)
  /// The person is enrolling it.
  case beingEnrolled
  /// It has proved nothing yet, and may hold one of these.
  case unproven([KeyRecord])
}

extension FidoDevice {
  /// Does `act` with a fingerprint, or pauses for the PIN where `policy` allows one.
  func verifying<Value>(
    _ policy: Policy, on lane: Lane, as recipient: PINRecipient,
    _ act: @escaping VerifiedAction<Value>
  ) throws -> Step<Value> {
    var fallback: KeyGateError?
    if info.hasFingerprint {
      do { return .done(try act(self, lane, .fingerprint)) } catch let status as FidoStatus {
        guard let failure = status.fingerprintFailure else { throw status }
        guard policy == .verify, info.hasPIN else { throw failure }
        fallback = failure
      }
    }
    try info.checkPINIsUsable(at: node.path)
    let tries = try pinTries()
    guard tries > 0 else { throw KeyGateError.pinBlocked }

    var name = node.product.isEmpty ? "Security key" : node.product
    var proven: Credential?
    switch recipient {
    case _ where lane.isAlreadyChosen: break
    case .unproven(let keys): name = try earnPIN(among: keys, on: lane)?.name ?? name
    case .proven, .beingEnrolled:
      if fallback?.code != .fingerprintMismatch, try lane.hasRivals() { _ = try select(on: lane) }
    }
    if case .proven(let key) = recipient { (name, proven) = (key.name, key.credential) }
    return .needsPIN(
      PINStep(
        node: node, request: PINRequest(keyName: name.shortened(to: 64).escaped, triesLeft: tries),
        minimumLength: info.minimumPINLength, proven: proven, fallback: fallback, act: act))
  }

  /// Has a key that signs nothing in silence show, for a touch, that it is an enrolled one.
  ///
  /// A key that signs nothing at all without its PIN cannot. It must be of an enrolled key's model,
  /// and be touched. The result is then nil.
  private func earnPIN(among keys: [KeyRecord], on lane: Lane) throws -> KeyRecord? {
    var candidates = keys
    if !info.alwaysVerifies {
      do {
        return try signForTouch(among: keys.filter { !$0.isHidden }, on: lane)
      } catch let status as FidoStatus where status.isAbsent {
        candidates = keys.filter(\.isHidden)
      } catch let status as FidoStatus where status.wantsPIN {}
    }
    guard candidates.contains(where: info.isSameModel) else { throw KeyGateError.keyNotEnrolled }
    guard try select(on: lane) else { throw KeyGateError.answeredUntouched }
    return nil
  }

  /// The signature is over random bytes, so it approves nothing.
  private func signForTouch(among keys: [KeyRecord], on lane: Lane) throws -> KeyRecord {
    let challenge = randomBytes(32)
    return try firstAnswer(among: keys) { batch in
      let reply = try lane.prompting(.chooseKey, on: self, isSure: true) {
        try sign(challenge, with: batch.map(\.credential), touch: true)
      }
      let key = try reply.signer(among: batch)
      _ = try reply.assertion.verify(challenge, by: key.credential, requiring: .touch)
      return key
    }
  }

  private func select(on lane: Lane) throws -> Bool {
    try lane.prompting(.chooseKey, on: self, isSure: true) { try waitForSelection() }
  }
}

extension FidoDevice.Reply {
  /// The key that the reply names. With one to choose from, its signature alone decides.
  func signer(among keys: [KeyRecord]) throws -> KeyRecord {
    guard let key = keys.first(where: { keys.count == 1 || $0.credential == credential }) else {
      throw KeyGateError.invalidAssertion
    }
    return key
  }
}
