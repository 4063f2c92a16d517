import KeyGateKeys
import KeyGateOS
import KeyGateProof

/// A credential that a key has made and not yet proved.
package struct NewCredential: Sendable {
  let credential: Credential
  let node: KeyNode
  let info: KeyInfo
  let isHidden: Bool
  /// The key has signed with it, though with no touch.
  let hasSigned: Bool
  /// What the same key is called in the person's other store.
  let otherName: String?

  package func record(named name: String, policy: Policy, at now: Moment) -> KeyRecord {
    var key = KeyRecord(
      name: name, credential: credential, policy: policy, model: node.product.shortened(to: 64),
      enrolledAt: Int64(now.wall), abilities: info.abilities)
    key.aaguid = info.aaguid
    key.isHidden = isHidden
    key.isCard = node.isCard ? true : nil
    return key
  }

  func obstacle(toVault policy: Policy, _ name: String) -> KeyGateError? {
    guard info.hasHMACSecret else { return info.obstacleToSecrets(name) }
    do { try info.checkCanMeet(policy) } catch { return KeyGateError(error) }
    return nil
  }
}

/// An enrolment's dealings with one attached key.
package struct CredentialMaker: Sendable {
  let enrolled: [KeyRecord]
  let relyingParty: String
  let policy: Policy
  /// The keys of the person's other store.
  var otherKeys: [KeyRecord] = []

  package init(enrolled: [KeyRecord], relyingParty: String, policy: Policy) {
    self.enrolled = enrolled
    self.relyingParty = relyingParty
    self.policy = policy
  }

  package func ask(_ key: OpenKey) throws -> KeyOutcome<NewCredential> {
    let suspects = try checkIsNew(key.authenticator)
    key.reportMatch()
    let excluded = key.info.batches(of: suspects).max { $0.count < $1.count } ?? []
    // Hidden credentials match an exclude list only under verification.
    let needsVerification =
      policy > .touch || suspects.contains(where: \.isHidden) || !key.info.enrolsWithoutVerification
    if !needsVerification {
      do {
        return .done(try make(on: key, .none, excluding: excluded))
      } catch let status as FidoStatus where status.wantsPIN {}
    }
    return try key.verifying(max(policy, .verify), as: .beingEnrolled) { key, verification in
      // The card that approved the enrolment may have been tapped in place of the new one.
      if key.node.isCard { _ = try checkIsNew(key.authenticator) }
      return try make(on: key, verification, excluding: excluded)
    }
  }

  /// Spares a request that cannot wait for a swap from an approval that would lead nowhere.
  func checkForNewKey(on engine: Engine, _ cancellation: Cancellation) throws {
    let results = try engine.survey(
      cancellation, isCardWanted: true, isEnough: { _ in true }, { try checkIsNew($0) })
    let failures = results.compactMap(\.outcome.failure)
    if failures.count == results.count, let error = failures.mostTelling { throw error }
  }

  /// Returns the enrolled credentials that the key might hold without showing them.
  private func checkIsNew(_ device: any Authenticator) throws -> [KeyRecord] {
    let match = try device.match(among: enrolled)
    if let key = match?.namedKey { throw KeyGateError.alreadyEnrolled(key.name) }
    try device.info.checkCanMeet(policy)
    return match?.keys ?? []
  }

  private func make(on key: OpenKey, _ verification: Verification, excluding: [KeyRecord]) throws
    -> NewCredential
  {
    func make(_ algorithm: Credential.Algorithm) throws -> Credential {
      try key.makeCredential(
        CredentialRequest(
          algorithm, relyingParty: relyingParty, excluded: excluding.map(\.credential),
          verification: verification))
    }
    let credential: Credential
    do {
      credential = try make(.es256)
    } catch let status as FidoStatus where status == .unsupportedAlgorithm {
      credential = try make(.eddsa)
    } catch  where KeyGateError(error).code == .alreadyEnrolled && excluding.count == 1 {
      throw KeyGateError.alreadyEnrolled(excluding[0].name)
    }

    var answer: ProbeAnswer?
    do { answer = try key.authenticator.probe([credential]) } catch let status as FidoStatus
      where status.isAbsent || status.isListTooLong
    {
      guard status.isAbsent else {
        throw KeyGateError.refusesOwnCredential(length: credential.id.count)
      }
    }
    return NewCredential(
      credential: credential, node: key.node, info: key.info, isHidden: answer == nil,
      hasSigned: key.info.isFido2 && answer == .proves(credential),
      otherName: (try? key.authenticator.match(among: otherKeys))?.namedKey?.name)
  }
}
