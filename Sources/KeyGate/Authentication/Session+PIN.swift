/// What visiting a key came to: the result, or a pause for the PIN with the key closed.
enum Step<Value: Sendable>: Sendable {
  case done(Value)
  case needsPIN(PINStep<Value>)
}

struct PINStep<Value: Sendable>: Sendable {
  let node: KeyNode
  let request: PINRequest
  let minimumLength: Int
  /// The credential that the key proved it holds, to be proved again before the PIN leaves.
  let proven: Credential?
  /// Why the fingerprint did not serve.
  let fallback: KeyGateError?
  let act: VerifiedAction<Value>
}

extension Session {
  /// Asks for the PIN and sends it to the key that asked.
  func finish<Value>(_ step: PINStep<Value>, charging charge: Charge) throws -> Value {
    charge.notePIN()
    let accepted = acceptedPIN.flatMap { $0.node == step.node ? [$0.pin] : nil }
    let spellings = try accepted ?? askPIN(for: step)
    acceptedPIN = nil
    let (value, pin) = try race(on: step.node) { device, lane in
      if let proven = step.proven, try device.probe([proven]) != .proves(proven) {
        throw KeyGateError.keyNotEnrolled
      }
      // Another program may have spent tries while the person typed.
      let tries = try device.pinTries()
      guard tries > 2 || tries >= step.request.triesLeft else {
        throw KeyGateError.pinTriesLow(tries)
      }
      try charge.chargeForPIN()
      var pending = spellings[...]
      while true {
        let pin = pending.removeFirst()
        do { return (try step.act(device, lane, .pin(pin)), pin) } catch {
          guard device.stoppedAtPIN else { throw error }
          let left = try? device.pinTries()
          let refusal = KeyGateError(error)
          if refusal.code == .wrongPIN, !pending.isEmpty, left ?? 0 > 2 { continue }
          // Unless the key shows that it spent no try, the PIN counts as wrong.
          if left != tries { charge.keep() }
          throw refusal.aboutPIN(triesLeft: left, at: step.node.path)
        }
      }
    }
    acceptedPIN = (step.node, pin)
    return value
  }

  /// Returns at least one spelling of the PIN that the person gave.
  private func askPIN(for step: PINStep<some Sendable>) throws -> [SecretBytes] {
    if let fallback = step.fallback { interaction.report(.retrying(fallback)) }
    interaction.report(.pin)
    if step.request.triesLeft <= 2,
      try !interaction.confirmLastTry(for: step.request, by: .now + request.timeout)
    {
      throw KeyGateError.pinTriesLow(step.request.triesLeft)
    }
    let deadline = ContinuousClock.now + request.timeout
    while true {
      let spellings = try interaction.pin(for: step.request, by: deadline)
        .pinSpellings(triesLeft: step.request.triesLeft)
        .filter { (step.minimumLength...63).contains($0.count) && !$0.contains(0) }
      if !spellings.isEmpty { return spellings }
      let malformed = KeyGateError.pinMalformed(minimum: step.minimumLength)
      guard request.retriesPIN else { throw malformed }
      interaction.report(.retrying(malformed))
    }
  }
}

extension KeyGateError {
  /// A key's refusal of a PIN, with the tries that it has left.
  fileprivate func aboutPIN(triesLeft: Int?, at path: String) -> Self {
    switch code {
    case .wrongPIN: .wrongPIN(triesLeft: triesLeft)
    case .pinBlockedUntilReplug: .pinBlockedUntilReplug(triesLeft: triesLeft)
    case .pinChangeRequired: .pinChangeRequired(path)
    default: self
    }
  }
}
