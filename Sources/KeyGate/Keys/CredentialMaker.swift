/// A credential that a key has made and not yet proved.
struct NewCredential: Sendable {
  let credential: Credential
  let node: KeyNode
  let info: KeyInfo
  let isHidden: Bool

  func record(named name: String, policy: Policy) -> KeyRecord {
    var key = KeyRecord(
      name: name, credential: credential, policy: policy, model: node.product.shortened(to: 64))
    (key.aaguid, key.abilities, key.isHidden) = (info.aaguid, info.abilities, isHidden)
    return key
  }

  func obstacle(toVault policy: Policy, _ name: String) -> KeyGateError? {
    guard info.hasHMACSecret else { return .secretsUnsupported(name) }
    do { try info.checkCanMeet(policy, at: node.path) } catch { return KeyGateError(error) }
    return nil
  }
}

/// An enrolment's dealings with one attached key.
struct CredentialMaker: Sendable {
  let enrolled: [KeyRecord]
  let relyingParty: String
  let policy: Policy

  func visit(_ device: FidoDevice, _ lane: Lane) throws -> Step<NewCredential> {
    let suspects = try checkIsNew(device)
    lane.enter()
    // Hidden credentials match an exclude list only under verification.
    let verifies =
      policy > .touch || suspects.contains(where: \.isHidden)
      || !device.info.enrolsWithoutVerification
    let excluded = device.info.batches(of: suspects).max { $0.count < $1.count } ?? []
    let make: VerifiedAction<NewCredential> = { try self.make(on: $0, $1, $2, excluding: excluded) }
    if !verifies {
      do { return .done(try make(device, lane, .none)) } catch let status as FidoStatus
        where status.wantsPIN
      {}
    }
    return try device.verifying(
      max(policy, .verify), on: lane, as: .beingEnrolled, make)
  }

  /// Spares a request that cannot wait for a swap from an approval that would lead nowhere.
  func checkForNewKey(on bus: any KeyBus, _ cancellation: Cancellation) throws {
    let outcomes = try Race(on: bus) { device, _ in try checkIsNew(device) }
      .survey(cancellation) { _ in true }.map(\.outcome)
    if let error = outcomes.heaviestFailure(), outcomes.allSatisfy({ $0.failure != nil }) {
      throw error
    }
  }

  /// Returns the enrolled credentials that the key might hold without showing them.
  private func checkIsNew(_ device: FidoDevice) throws -> [KeyRecord] {
    let holding = try device.holding(among: enrolled)
    if let key = holding?.namedKey { throw KeyGateError.alreadyEnrolled(key.name) }
    try device.info.checkCanMeet(policy, at: device.node.path)
    return holding?.keys ?? []
  }

  private func make(
    on device: FidoDevice, _ lane: Lane, _ verification: FidoDevice.Verification,
    excluding: [KeyRecord]
  ) throws -> NewCredential {
    func make(_ algorithm: Credential.Algorithm) throws -> Credential {
      try lane.prompting(for: verification, on: device) {
        try device.makeCredential(
          algorithm, relyingParty: relyingParty, excluding: excluding.map(\.credential),
          verification: verification)
      }
    }
    let credential: Credential
    do { credential = try make(.es256) } catch let status as FidoStatus
      where status == .unsupportedAlgorithm
    {
      credential = try make(.eddsa)
    } catch  where KeyGateError(error).code == .alreadyEnrolled && excluding.count == 1 {
      throw KeyGateError.alreadyEnrolled(excluding[0].name)
    }

    var isHidden = false
    do { _ = try device.probe([credential]) } catch let status as FidoStatus
      where status.isAbsent
    {
      isHidden = true
    }
    return NewCredential(
      credential: credential, node: device.node, info: device.info, isHidden: isHidden)
  }
}
