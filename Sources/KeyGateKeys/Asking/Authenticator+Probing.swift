import KeyGateOS
import KeyGateProof

/// The enrolled credentials that an attached key holds, or may hold.
package struct CredentialMatch: Sendable {
  /// What the key has shown.
  package enum Evidence: Sendable {
    /// The key signed for the credential.
    case signature
    /// The key named the credential and proved nothing.
    case claim
    /// The key would not say without a touch, or shows its credential only after verification.
    case none
  }

  /// There is exactly one, unless there is no evidence.
  package let keys: [KeyRecord]
  package let evidence: Evidence

  package var namedKey: KeyRecord? { evidence == .none ? nil : keys[0] }
}

/// What a key says with no touch, when it does not deny holding a credential.
package enum ProbeAnswer: Equatable {
  /// It signed for the credential. A U2F key, which takes no PIN, only has to name it.
  case proves(Credential)
  /// It named the credential, with a false signature. A Trezor does so on purpose.
  case claims(Credential)
  /// It refused to answer with no touch, or made an answer up, as Pico Fido does.
  case willNotSay
}

extension Authenticator {
  /// Asks without a touch. Nil means that the key holds none of them.
  package func match(among keys: [KeyRecord]) throws -> CredentialMatch? {
    var possible = keys.filter { $0.isHidden && info.isSameModel(as: $0) }
    let visible = keys.filter { !$0.isHidden }
    func match(_ held: Credential, _ evidence: CredentialMatch.Evidence) -> CredentialMatch {
      CredentialMatch(keys: [visible.first { $0.credential == held }!], evidence: evidence)
    }
    do {
      switch try firstAnswer(among: visible, { try probe($0.map(\.credential)) }) {
      case .proves(let held): return match(held, .signature)
      case .claims(let held): return match(held, .claim)
      case .willNotSay: possible += visible.filter(info.mayBeModel)
      }
    } catch let status as FidoStatus where status.isAbsent {}
    return possible.isEmpty ? nil : CredentialMatch(keys: possible, evidence: .none)
  }

  /// Asks with no touch which of `credentials` the key holds. Throws `noCredentials` for none.
  package func probe(_ credentials: [Credential]) throws -> ProbeAnswer {
    do {
      return try signSilently(with: credentials)
    } catch let status as FidoStatus where !info.isFido2 {
      if status == .presenceRequired { return .proves(credentials[0]) }
      // U2F lists have one entry, and some keys answer a foreign one with an odd status.
      throw status == .garbled ? status : .noCredentials
    } catch let status as FidoStatus where status.refusesSilence {
      return .willNotSay
    }
  }

  /// Has the key sign random bytes with no touch. A refusal is thrown as the key gave it.
  package func signSilently(with credentials: [Credential], onWaiting: @escaping OnWaiting = {})
    throws -> ProbeAnswer
  {
    let challenge = randomBytes(32)
    let request = AssertionRequest(challenge, credentials: credentials, needsTouch: false)
    let reply = try getAssertion(request, onWaiting: onWaiting)
    guard let credential = reply.credential, credentials.contains(credential) else {
      return .willNotSay
    }
    let facts = try? reply.assertion.verify(challenge, by: credential, requiring: nil)
    return facts == nil ? .claims(credential) : .proves(credential)
  }

  /// Offers `keys` in lists that this device accepts, until it knows one.
  func firstAnswer<Answer>(
    among keys: [KeyRecord], _ ask: ([KeyRecord]) throws -> Answer
  ) throws -> Answer {
    // Another model's credentials go last, not never: a firmware update can change the AAGUID.
    var pending = info.batches(
      of: keys.filter(info.mayBeModel) + keys.filter { !info.mayBeModel(of: $0) })[...]
    while let batch = pending.popFirst() {
      do { return try ask(batch) } catch let status as FidoStatus {
        if status.isListTooLong, batch.count > 1 {
          pending = (batch + pending.joined()).map { [$0] }[...]
        } else if !status.isAbsent {
          throw status
        }
      }
    }
    throw FidoStatus.noCredentials
  }
}

extension OpenKey {
  /// Throws unless this is the key that was on `node`. A card that has been tapped again must sign for
  /// `credential` to show that.
  package func checkIsStill(_ node: KeyNode, holding credential: Credential?) throws {
    guard self.node != node else { return }
    guard let credential, try authenticator.probe([credential]) == .proves(credential) else {
      throw KeyGateError.otherCard
    }
  }
}
