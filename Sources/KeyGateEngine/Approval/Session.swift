import Glibc
import KeyGateModel
import KeyGateOS

/// One command's turn at the keys. `prove` is the one path from a request to a verdict.
package final class Session {
  package let gate: Gate
  package var request: Request
  let interaction: any Interaction
  package let cancellation: Cancellation
  /// A PIN that this very key just accepted, so that enrolling asks for it once.
  var acceptedPIN: (node: KeyNode, pin: SecretBytes)?
  private var lock: PromptLock?

  /// Returns when no other request holds the prompt and there is no lockout.
  package init(
    _ gate: Gate, _ request: Request, _ interaction: any Interaction, _ cancellation: Cancellation
  ) throws {
    self.gate = gate
    self.request = request
    self.interaction = interaction
    self.cancellation = cancellation
    interaction.begin(request)
    var shown: AuthenticationProgress?
    while let obstacle = try takeTurn() {
      guard request.patience == .forEverything else {
        gate.logRefusal(of: request, obstacle)
        throw obstacle
      }
      let progress: AuthenticationProgress =
        obstacle.attempts.map { .lockedOut(remaining: .seconds($0.lockout.wholeSeconds)) }
        ?? .queued(obstacle)
      if progress != shown { interaction.report(progress) }
      shown = progress
      interaction.tick()
      try cancellation.sleep(
        for: obstacle.attempts == nil ? .milliseconds(100) : .milliseconds(250))
    }
  }

  /// Goes on to another question within the same turn.
  package func ask(_ reason: String, policy: Policy) {
    request.reason = reason
    request.policy = policy
    interaction.begin(request)
  }

  /// Has an enrolled key sign the request, and logs the approval.
  @discardableResult
  package func approve(among keys: [KeyRecord]? = nil, secret: (any SecretRequest)? = nil) throws
    -> Proof
  {
    let proof = try prove(
      among: keys ?? gate.enrolledKeys(), secret: secret,
      stranger: keys.map { .otherKeyWanted($0.map(\.name)) } ?? .keyNotEnrolled)
    try gate.log(proof)
    return proof
  }

  package func prove(
    among keys: [KeyRecord], secret: (any SecretRequest)?, stranger: KeyGateError = .keyNotEnrolled,
    on node: KeyNode? = nil
  ) throws -> Proof {
    let ledger = try gate.loadLedger()
    let signer = { [gate, request] in
      Signer(
        keys: ledger.lastUsedFirst(keys), ledger: ledger,
        challenge: Challenge(request, at: gate.now()), secret: secret, notEnrolledError: stranger)
    }
    return try attempt(on: node, signer().ask) { proof, ledger in
      ledger.attempts.restore()
      ledger.record(
        .init(
          key: proof.key.id, counter: proof.facts.counter, time: Int64(gate.now().wall),
          plug: proof.node.plugID))
      if gate.locations.account != nil, let accepted = acceptedPIN, accepted.node == proof.node {
        ledger.record(PINShape(of: accepted.pin), of: proof.key)
      }
    }
  }

  /// Runs `visit` on the keys and keeps the count of attempts. `record` notes a success.
  /// `visit` is made anew for each try, so that each has a fresh challenge.
  package func attempt<Value: Sendable>(
    on node: KeyNode? = nil, _ visit: @autoclosure () -> KeyWork<KeyOutcome<Value>>,
    record: (Value, inout Ledger) -> Void
  ) throws -> Value {
    var absence = KeyGateError.noKey
    while true {
      let charge = AttemptCost(gate)
      var reachedPIN = false
      do {
        try gate.checkOutcomeCanBeRecorded()
        let value: Value
        switch try race(on: node, absence: absence, visit()) {
        case .done(let result): value = result
        case .needsPIN(let pending):
          reachedPIN = true
          value = try finish(pending, cost: charge)
        }
        try charge.succeed { record(value, &$0) }
        return value
      } catch {
        let error = try charge.fail(KeyGateError(error), isUnattended: request.isUnattended)
        gate.logRefusal(of: request, error)
        if error.attempts?.isLockedOut == true { throw error }
        if error.code == .wrongPIN, request.retriesPIN {
          interaction.report(.retrying(error))
        } else if error.code == .unplugged, reachedPIN, node == nil, request.patience > .none {
          absence = error
        } else {
          throw error
        }
      }
    }
  }

  package func race<Value: Sendable>(
    on node: KeyNode?, absence: KeyGateError = .unplugged, _ visit: @escaping KeyWork<Value>
  ) throws -> Value {
    let race = Race(
      timeout: request.timeout, patience: node == nil ? request.patience : .none,
      absence: node == nil ? absence : .unplugged)
    return try RaceRunner(race, on: gate.source, only: node, visit).run(interaction, cancellation)
  }

  private func takeTurn() throws -> KeyGateError? {
    let purpose = "\((request.command ?? request.reason).quoted) from \(request.requester)"
    do {
      lock = try PromptLock(
        gate.locations.promptLock, purpose: purpose, yieldsWhenStopped: request.yieldsWhenStopped)
    } catch let error
      as KeyGateError where error.code == .promptBusy
    {
      return error
    }
    let attempts = try gate.attemptStatus()
    guard attempts.isLockedOut else { return nil }
    lock = nil
    return .lockedOut(attempts)
  }
}
