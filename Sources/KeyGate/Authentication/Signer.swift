/// A verified signature. `Signer.verdict` alone makes one.
struct Proof: Sendable {
  let key: KeyRecord
  let node: KeyNode
  let info: KeyInfo
  let challenge: Challenge
  let assertion: Assertion
  let facts: Assertion.Facts
  let strength: Policy
  /// The hmac-secret output, when the request wanted it.
  let secret: SecretBytes?

  fileprivate init(
    _ key: KeyRecord, _ device: FidoDevice, _ challenge: Challenge, _ assertion: Assertion,
    _ facts: Assertion.Facts, _ strength: Policy, _ secret: SecretBytes?
  ) {
    (node, info) = (device.node, device.info)
    (self.key, self.challenge, self.assertion) = (key, challenge, assertion)
    (self.facts, self.strength, self.secret) = (facts, strength, secret)
  }

  var approval: Approval {
    Approval(
      keyName: key.name.escaped, isVerified: facts.userVerified, keyID: key.id,
      plugID: node.plugID, strength: strength)
  }
}

/// One request's dealings with one attached key.
struct Signer: Sendable {
  /// The last used first.
  let keys: [KeyRecord]
  let ledger: Ledger
  let challenge: Challenge
  let secret: SecretUse
  /// The error for a key that holds none of `keys`.
  let stranger: KeyGateError

  func visit(_ device: FidoDevice, _ lane: Lane) throws -> Step<Proof> {
    var usable: [KeyRecord] = []
    var byTouch: [KeyRecord] = []
    for key in keys {
      guard let need = try? need(of: key, on: device) else { continue }
      usable.append(key)
      if need.policy == .touch { byTouch.append(key) }
    }

    // A key that has stayed in since it last signed needs no probe. Any other may be a stranger,
    // and some strangers blink for a credential that is not theirs, whatever version they claim.
    let familiar = byTouch.filter { ledger.lastUse(of: $0)?.plug == device.node.plugID }
    var demandsVerification = false
    if device.info.isModern {
      do { return .done(try sign(with: familiar, device, lane, .none, isSure: false)) } catch let
        status as FidoStatus where status.isAbsent
      {
        usable.removeAll(where: familiar.contains)
      } catch let status as FidoStatus where status.wantsPIN { demandsVerification = true }
    }

    guard let holding = try device.holding(among: usable) else {
      // An enrolled key that cannot serve deserves the reason why.
      let unusable = keys.filter { (try? need(of: $0, on: device)) == nil }
      if let key = try device.holding(among: unusable)?.keys.first {
        lane.enter()
        _ = try need(of: key, on: device)
      }
      throw stranger
    }
    lane.enter(mayBeStranger: holding.evidence == .none)

    let policies = try holding.keys.map { try need(of: $0, on: device).policy }
    let policy = policies.min()!
    if policy == .touch, !demandsVerification {
      do { return .done(try sign(with: holding.keys, device, lane, .none)) } catch let status
        as FidoStatus
      {
        // A key that would not say what it holds may still hold a credential that needs the PIN.
        guard status.wantsPIN || (status.isAbsent && policies.max()! > .touch) else { throw status }
      }
    }
    let recipient: PINRecipient =
      holding.evidence == .signature ? .proven(holding.keys[0]) : .unproven(holding.keys)
    return try device.verifying(max(policy, .verify), on: lane, as: recipient) {
      device, lane, verification in try sign(with: holding.keys, device, lane, verification)
    }
  }

  private func need(of key: KeyRecord, on device: FidoDevice) throws -> Need {
    try Need(challenge.policy, secret, key: key, device: device)
  }

  private func sign(
    with keys: [KeyRecord], _ device: FidoDevice, _ lane: Lane,
    _ verification: FidoDevice.Verification, isSure: Bool = true
  ) throws -> Proof {
    let able = try keys.filter { try need(of: $0, on: device).policy <= verification.strength }
    return try device.firstAnswer(among: able) { batch in
      let wantsSecret = try batch.contains { try need(of: $0, on: device).wantsSecret }
      let reply = try lane.prompting(for: verification, on: device, isSure: isSure) {
        try device.sign(
          challenge.clientData, with: batch.map(\.credential), touch: true,
          verification: verification, salt: wantsSecret ? VaultIdentity.salt : nil)
      }
      return try verdict(on: reply, by: reply.signer(among: batch), device, verification.strength)
    }
  }

  /// The design's definition of success: signature, challenge, flags and counter.
  private func verdict(
    on reply: FidoDevice.Reply, by key: KeyRecord, _ device: FidoDevice, _ strength: Policy
  ) throws -> Proof {
    let facts = try reply.assertion.verify(
      challenge.clientData, by: key.credential, requiring: strength)
    // Both at zero means that the key keeps no counter.
    let last = ledger.lastUse(of: key)?.counter ?? 0
    guard facts.counter > last || last == 0 else { throw KeyGateError.counterWentBack(key.name) }
    let wantsSecret = try need(of: key, on: device).wantsSecret
    guard !wantsSecret || reply.secret?.count == 32 else {
      throw KeyGateError.secretsUnsupported(key.name)
    }
    return Proof(
      key, device, challenge, reply.assertion, facts, strength,
      wantsSecret ? reply.secret : nil)
  }
}
