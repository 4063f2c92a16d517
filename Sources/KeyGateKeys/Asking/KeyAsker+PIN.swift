import KeyGateOS
import KeyGateProof

/// What the work on a key came to: the result, or a pause for the PIN with the key closed.
package enum KeyOutcome<Value: Sendable>: Sendable {
  case done(Value)
  case needsPIN(PendingPIN<Value>)
}

/// Work on a key that goes on once the person has typed its PIN.
package struct PendingPIN<Value: Sendable>: Sendable {
  package let node: KeyNode
  package let request: PINRequest
  package let info: KeyInfo
  /// The credential that the key proved it holds, to be proved again before the PIN leaves.
  let proven: Credential?
  /// A card need not stay on its reader meanwhile.
  let mayBeTappedAgain: Bool
  /// Why the fingerprint did not serve.
  let fingerprintFailure: KeyGateError?
  package let work: VerifiedWork<Value>

  /// A key that demands a new PIN may have one that is shorter than it now allows.
  fileprivate var minimumLength: Int { info.mustChangePIN ? 4 : info.minimumPINLength }

  /// Checks that this is still the key that asked, and gives it each spelling until one is right.
  fileprivate func resume(on key: OpenKey, with spellings: [SecretBytes], cost: WatchedCost) throws
    -> (value: Value, pin: AcceptedPIN)
  {
    let device = key.authenticator
    if let proven, try device.probe([proven]) != .proves(proven) {
      throw KeyGateError.keyNotEnrolled
    }
    let isUnprovenTap = proven == nil && key.node != node
    if isUnprovenTap,
      key.node.path != node.path || key.info.aaguid != info.aaguid || !key.info.hasPIN
    {
      throw KeyGateError.otherCard
    }
    // Another program may have spent tries while the person typed.
    let tries = try device.pinTries()
    if isUnprovenTap, !cost.isSpent, tries != request.triesLeft { throw KeyGateError.otherCard }
    key.reportMatch()
    // A card can leave before it has said that the PIN was wrong. That PIN is not sent again.
    guard !cost.isSpent || tries >= request.triesLeft else {
      throw KeyGateError.wrongPIN(triesLeft: tries)
    }
    guard tries > 2 || tries >= request.triesLeft else { throw KeyGateError.pinTriesLow(tries) }

    try cost.countBeforeSendingPIN()
    var untried = spellings[...]
    while true {
      let pin = untried.removeFirst()
      do {
        return (try work(key, .pin(pin)), AcceptedPIN(pin, by: key.node, holding: proven))
      } catch {
        guard device.pinStatus == .sent else { throw error }
        let triesLeft = try? device.pinTries()
        let refusal = KeyGateError(error)
        if refusal.code == .wrongPIN, !untried.isEmpty, triesLeft ?? 0 > 2 { continue }
        // Unless the key shows that it spent no try, the PIN counts as wrong.
        if triesLeft != tries { cost.forbidRefund() }
        throw refusal.aboutPIN(triesLeft: triesLeft)
      }
    }
  }
}

/// A PIN that one key has just accepted, so that a command of several steps asks for it once.
package struct AcceptedPIN: Sendable {
  let pin: SecretBytes
  let node: KeyNode
  /// By this a card is known again at its next tap.
  var credential: Credential?

  package init(_ pin: SecretBytes, by node: KeyNode, holding credential: Credential?) {
    self.pin = pin
    self.node = node
    self.credential = credential
  }

  fileprivate func serves(_ pending: PendingPIN<some Sendable>) -> Bool {
    node == pending.node
      || (pending.node.isCard && credential != nil && credential == pending.proven)
  }
}

/// Another process that keeps a PIN, and sends it to the key by itself. It never hands it back.
package protocol PINKeeper: Sendable {
  /// Finishes the work with the PIN that it keeps. Nil if the PIN has to be typed.
  func finish<Value>(_ pending: PendingPIN<Value>, through asker: KeyAsker) throws -> Value?
}

extension KeyAsker {
  /// Asks for the PIN and sends it to the key that asked.
  func finish<Value>(_ pending: PendingPIN<Value>, cost: WatchedCost) throws -> Value {
    let accepted = acceptedPIN.take().flatMap { $0.serves(pending) ? [$0.pin] : nil }
    if accepted == nil, let value = try pinKeeper?.finish(pending, through: self) { return value }
    let spellings = try accepted ?? askPIN(for: pending)
    let result = try race(on: pending.node, mayBeTappedAgain: pending.mayBeTappedAgain) { key in
      try pending.resume(on: key, with: spellings, cost: cost)
    }
    acceptedPIN = result.pin
    return result.value
  }

  /// Returns at least one spelling of the PIN that the person gave.
  private func askPIN(for pending: PendingPIN<some Sendable>) throws -> [SecretBytes] {
    if let failure = pending.fingerprintFailure { caller.interaction.report(.retrying(failure)) }
    caller.interaction.report(.pin)
    if pending.request.triesLeft <= 2,
      try !caller.interaction.confirmLastTry(for: pending.request, by: .now + caller.timeout)
    {
      throw KeyGateError.pinTriesLow(pending.request.triesLeft)
    }
    let deadline = ContinuousClock.now + caller.timeout
    while true {
      let spellings = try caller.interaction.pin(for: pending.request, by: deadline)
        .pinSpellings(triesLeft: pending.request.triesLeft)
        .filter { (pending.minimumLength...63).contains($0.count) && !$0.contains(0) }
      if !spellings.isEmpty { return spellings }
      let malformed = KeyGateError.pinMalformed(minimum: pending.minimumLength)
      guard caller.interaction.asksForPINAgain else { throw malformed }
      caller.interaction.report(.retrying(malformed))
    }
  }
}

extension KeyGateError {
  /// A key's refusal of a PIN, with the tries that it has left.
  fileprivate func aboutPIN(triesLeft: Int?) -> Self {
    switch code {
    case .wrongPIN: .wrongPIN(triesLeft: triesLeft)
    case .pinBlockedUntilReplug: .pinBlockedUntilReplug(triesLeft: triesLeft)
    default: self
    }
  }
}
