import KeyGateProof
import KeyGateStore

/// Gets one attached key to sign one challenge: it picks the credential and the kind of
/// verification.
package struct Signer: Sendable {
  /// An answer, and what the key that gave it said of itself.
  package typealias Signed = (answer: Answer, info: KeyInfo)

  let question: Question
  let secret: (any SecretRequest)?
  /// The error for a key that holds none of `keys`.
  let notEnrolledError: KeyGateError

  package init(question: Question, secret: (any SecretRequest)?, notEnrolledError: KeyGateError) {
    self.question = question
    self.secret = secret
    self.notEnrolledError = notEnrolledError
  }

  private var keys: [KeyRecord] { question.ledger.lastUsedFirst(question.keys) }

  package func ask(_ device: OpenKey) throws -> KeyOutcome<Signed> {
    var usable = keys.filter { (try? requirement(of: $0, on: device)) != nil }
    var demandsVerification = false

    let unprobed = try needingNoProbe(among: usable, on: device)
    do {
      return .done(try sign(with: unprobed, on: device, .none, isSureToBlink: false))
    } catch let status as FidoStatus where status.isAbsent {
      usable.removeAll(where: unprobed.contains)
    } catch let status as FidoStatus where status.wantsPIN {
      demandsVerification = true
    }

    guard let match = try device.authenticator.match(among: usable) else {
      try explainIfEnrolled(device)
      throw notEnrolledError
    }
    device.reportMatch(mayBeStranger: match.evidence == .none)

    let requirements = try match.keys.map { try requirement(of: $0, on: device) }
    let policies = requirements.map(\.policy)
    // Pico Fido reports alwaysUv, and knows no credential, until it has had its PIN.
    let isLocked = device.info.alwaysVerifies && match.evidence != .signature
    if policies.contains(.touch), !demandsVerification, !isLocked {
      do { return .done(try signForTouch(with: match, on: device)) } catch let status as FidoStatus
      {
        // A key that would not say what it holds may still hold a credential that needs the PIN.
        let mayNeedPIN = status.isAbsent && policies.contains { $0 > .touch }
        guard status.wantsPIN || mayNeedPIN else { throw status }
        demandsVerification = status.wantsPIN
      }
    }
    if demandsVerification, match.namedKey != nil, let error = requirements[0].errorIfVerified {
      throw error
    }
    let policy = max(policies.min() ?? .fingerprint, .verify)
    let recipient: PINRecipient =
      match.evidence == .signature ? .proven(match.keys[0]) : .unproven(match.keys)
    return try device.verifying(policy, as: recipient) { device, verification in
      try sign(with: match.keys, on: device, verification)
    }
  }

  /// The credentials that the key can be asked to sign with at once. It may be a stranger, and some
  /// strangers blink for a credential that is not theirs, whatever version they claim.
  private func needingNoProbe(among keys: [KeyRecord], on device: OpenKey) throws -> [KeyRecord] {
    let info = device.info
    guard !device.node.isCard, !info.alwaysVerifies else { return [] }
    // A key asks for a finger or gets its PIN before it sees the credentials.
    func needsTouchAlone(_ key: KeyRecord) throws -> Bool {
      try requirement(of: key, on: device).policy == .touch
    }
    let stayedIn = try keys.filter {
      try question.ledger.lastUse(of: $0)?.plug == device.node.plugID && needsTouchAlone($0)
    }
    if info.isModern, !stayedIn.isEmpty { return stayedIn }
    guard question.ledger.blinksForStrangers(info.model) == false else { return [] }
    return try Array(keys.filter(info.mayBeModel).prefix(while: needsTouchAlone))
  }

  /// It also learns the habit of a model whose habit is not known.
  private func signForTouch(with match: CredentialMatch, on device: OpenKey) throws -> Signed {
    let info = device.info
    guard let model = info.model, question.ledger.blinksForStrangers(model) == nil,
      match.evidence == .signature, !device.node.isCard, !info.alwaysVerifies
    else {
      return try sign(with: match.keys, on: device, .none, isSureToBlink: !info.alwaysVerifies)
    }

    let blinks = try device.blinksForStrangers(testedWith: match.keys[0].credential)
    var hasWaited = false
    var signed = try sign(with: match.keys, on: device, .none) { hasWaited = true }
    // With a finger held on it, a key that blinks for strangers refuses at once too.
    if blinks || hasWaited {
      signed.answer.habit = ModelHabit(model: model, blinksForStrangers: blinks)
    }
    return signed
  }

  /// An enrolled key that cannot serve deserves the reason why.
  private func explainIfEnrolled(_ device: OpenKey) throws {
    let unusable = keys.filter { (try? requirement(of: $0, on: device)) == nil }
    guard let key = try device.authenticator.match(among: unusable)?.keys.first else { return }
    device.reportMatch()
    _ = try requirement(of: key, on: device)
  }

  private func requirement(of key: KeyRecord, on device: OpenKey) throws -> Requirement {
    try Requirement(
      question.challenge.policy, secret: secret, key: key, device: device.authenticator)
  }

  private func salts(for keys: [KeyRecord], on device: OpenKey, _ verification: Verification) throws
    -> [[UInt8]]
  {
    let wantsSecret = try keys.contains {
      try requirement(of: $0, on: device).wantsSecret(under: verification)
    }
    return wantsSecret ? secret?.salts ?? [] : []
  }

  /// Only credentials whose policy `verification` meets are offered, so only those can sign.
  package func sign(
    with keys: [KeyRecord], on device: OpenKey, _ verification: Verification,
    isSureToBlink: Bool = true, onBlink: @escaping () -> Void = {}
  ) throws -> Signed {
    let able = try keys.filter {
      try requirement(of: $0, on: device).policy <= verification.strength
    }
    return try device.authenticator.firstAnswer(among: able) { batch in
      let request = AssertionRequest(
        try question.challenge.signedData, credentials: batch.map(\.credential), needsTouch: true,
        verification: verification, salts: try salts(for: batch, on: device, verification))
      let reply = try device.sign(request, isSureToBlink: isSureToBlink, onBlink: onBlink)
      let key = try reply.signer(among: batch)
      var answer = Answer(
        keyID: key.id, assertion: reply.assertion, strength: verification.strength,
        node: device.node)
      try Proof.check(answer, to: question)
      let secretSize = try salts(for: [key], on: device, verification).joined().count
      answer.secret = secretSize > 0 ? reply.secret : nil
      guard answer.secret?.count ?? 0 == secretSize else {
        throw KeyGateError.secretsUnsupported(key.name)
      }
      if case .rememberedPIN = verification { answer.usedRememberedPIN = true }
      return (answer, device.info)
    }
  }
}
