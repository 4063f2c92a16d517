import KeyGateOS
import KeyGateProof

/// A request to a key that is made once it is known how the person will be verified.
package typealias VerifiedWork<Value> = @Sendable (OpenKey, Verification) throws -> Value

/// Why a key may be given a PIN.
package enum PINRecipient {
  /// It signed for this credential with no touch.
  case proven(KeyRecord)
  /// It has stayed plugged in since it signed for the credential that is wanted, and has this name.
  case stayedIn(name: String?)
  case beingEnrolled
  /// The person is changing its PIN or its fingers.
  case beingChanged
  /// It has proved nothing yet, and may hold one of these.
  case unproven([KeyRecord])

  /// Whether a card may be lifted while its PIN is typed. One that is being enrolled has nothing to
  /// prove itself with, and gets only what checks there are.
  fileprivate var mayBeTappedAgain: Bool {
    switch self {
    case .proven, .beingEnrolled: true
    case .stayedIn, .beingChanged, .unproven: false
    }
  }
}

extension OpenKey {
  /// Does `work` with a fingerprint, or pauses for the PIN where `policy` allows one.
  package func verifying<Value>(
    _ policy: Policy, as recipient: PINRecipient, _ work: @escaping VerifiedWork<Value>
  ) throws -> KeyOutcome<Value> {
    var fingerprintFailure: KeyGateError?
    if info.hasFingerprint {
      do {
        return .done(try work(self, .fingerprint))
      } catch let status as FidoStatus {
        guard let failure = status.fingerprintFailure else { throw status }
        guard policy == .verify, info.hasPIN else { throw failure }
        fingerprintFailure = failure
      }
    }
    try info.checkPINIsUsable()
    return try pausingForPIN(as: recipient, after: fingerprintFailure, work)
  }

  /// Pauses for the PIN, with which `work` is then done.
  package func pausingForPIN<Value>(
    as recipient: PINRecipient, after fingerprintFailure: KeyGateError? = nil,
    _ work: @escaping VerifiedWork<Value>
  ) throws -> KeyOutcome<Value> {
    let tries = try authenticator.pinTries()
    guard tries > 0 else { throw KeyGateError.pinBlocked }

    var name: String?
    switch recipient {
    case _ where isAlreadyChosen: break
    case .unproven(let keys): name = try identifyByTouch(among: keys)?.name
    case .proven, .stayedIn, .beingEnrolled, .beingChanged:
      // A finger on the sensor has picked this key already.
      if fingerprintFailure?.code != .fingerprintMismatch { try selectAmongRivals() }
    }
    var proven: KeyRecord?
    if case .proven(let key) = recipient { proven = key }
    if case .stayedIn(let known) = recipient { name = known }

    let shown = proven?.name ?? name ?? (node.product.isEmpty ? "Security key" : node.product)
    return .needsPIN(
      PendingPIN(
        node: node, request: PINRequest(keyName: shown.shortened(to: 64).escaped, triesLeft: tries),
        info: info, proven: proven?.credential, mayBeTappedAgain: recipient.mayBeTappedAgain,
        fingerprintFailure: fingerprintFailure, work: work))
  }

  /// Has a key that signs nothing in silence show, for a touch, that it is an enrolled one.
  ///
  /// A key that signs nothing at all without its PIN cannot. It must be of an enrolled key's model,
  /// and be touched. The result is then nil.
  private func identifyByTouch(among keys: [KeyRecord]) throws -> KeyRecord? {
    var candidates = keys
    if !info.alwaysVerifies {
      do {
        return try signForTouch(among: keys.filter { !$0.isHidden })
      } catch let status as FidoStatus where status.isAbsent {
        candidates = keys.filter(\.isHidden)
      } catch let status as FidoStatus where status.wantsPIN {}
    }
    guard candidates.contains(where: info.isSameModel) else { throw KeyGateError.keyNotEnrolled }
    guard try select() else { throw KeyGateError.answeredUntouched }
    return nil
  }

  /// The signature is over random bytes, so it approves nothing.
  private func signForTouch(among keys: [KeyRecord]) throws -> KeyRecord {
    let challenge = randomBytes(32)
    return try authenticator.firstAnswer(among: keys) { batch in
      let reply = try select(
        signing: AssertionRequest(challenge, credentials: batch.map(\.credential), needsTouch: true)
      )
      let key = try reply.signer(among: batch)
      _ = try reply.assertion.verify(challenge, by: key.credential, requiring: .touch)
      return key
    }
  }
}

extension AssertionReply {
  /// The key that the reply names. With one to choose from, its signature alone decides.
  func signer(among keys: [KeyRecord]) throws -> KeyRecord {
    guard let key = keys.first(where: { keys.count == 1 || $0.credential == credential }) else {
      throw KeyGateError.invalidAssertion
    }
    return key
  }
}
