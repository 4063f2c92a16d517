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
  /// Asks for the PIN and sends it, once, to the key that asked.
  func finish<Value>(_ step: PINStep<Value>, charging charge: Charge) throws -> Value {
    charge.notePIN()
    let pin = try acceptedPIN.flatMap { $0.node == step.node ? $0.pin : nil } ?? askPIN(for: step)
    acceptedPIN = nil
    let value = try race(on: step.node) { device, lane in
      if let proven = step.proven { _ = try device.probe([proven]) }
      // Another program may have spent tries while the person typed.
      let tries = try device.pinTries()
      guard tries > 2 || tries >= step.request.triesLeft else {
        throw KeyGateError.pinTriesLow(tries)
      }
      try charge.chargeForPIN()
      do { return try step.act(device, lane, .pin(pin)) } catch {
        guard device.stoppedAtPIN else { throw error }
        let left = try? device.pinTries()
        // Unless the key shows that it spent no try, the PIN counts as wrong.
        if left != tries { charge.keep() }
        switch KeyGateError(error).code {
        case .wrongPIN: throw KeyGateError.wrongPIN(triesLeft: left)
        case .pinBlockedUntilReplug: throw KeyGateError.pinBlockedUntilReplug(triesLeft: left)
        case .pinChangeRequired: throw KeyGateError.pinChangeRequired(step.node.path)
        default: throw error
        }
      }
    }
    acceptedPIN = (step.node, pin)
    return value
  }

  private func askPIN(for step: PINStep<some Sendable>) throws -> SecretBytes {
    if let fallback = step.fallback { interaction.report(.retrying(fallback)) }
    interaction.report(.pin)
    if step.request.triesLeft <= 2,
      try !interaction.confirmLastTry(for: step.request, by: .now + request.timeout)
    {
      throw KeyGateError.pinTriesLow(step.request.triesLeft)
    }
    let deadline = ContinuousClock.now + request.timeout
    while true {
      let pin = try interaction.pin(for: step.request, by: deadline)
      if (step.minimumLength...63).contains(pin.count), !pin.contains(0) { return pin }
      let malformed = KeyGateError.pinMalformed(minimum: step.minimumLength)
      guard request.retriesPIN else { throw malformed }
      interaction.report(.retrying(malformed))
    }
  }
}
