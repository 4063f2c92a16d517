/// One command's turn at the keys, and the one path from a request to a verdict. The library, the
/// command line, PAM and rules all take it.
package final class Session {
  /// Gets a key to answer. It tells `AttemptCost` of any PIN that it sends.
  package typealias Ask = (Question, AttemptCost) throws -> Answer

  package let store: Store
  package var caller: Caller
  private(set) var request: Request
  /// Whether the request had to wait for its turn. Much may have changed meanwhile.
  package internal(set) var hasWaited = false
  var lock: PromptLock?
  private var hasConsent = false

  /// Returns when no other request holds the prompt and there is no lockout.
  package init(_ action: Action, for caller: Caller, in store: Store) throws {
    self.store = store
    self.caller = caller
    request = caller.request(for: action)
    caller.interaction.begin(Prompt(request, timeout: caller.timeout))
    try waitForTurn()
  }

  /// Goes on to another touch for the same action.
  package func ask(_ step: Request.Step, policy: Policy) {
    request.step = step
    request.policy = policy
    caller.interaction.begin(Prompt(request, timeout: caller.timeout))
  }

  /// Has one of `keys` sign a fresh challenge. It returns only once the signature has been verified
  /// and logged.
  ///
  /// `save` is for a key that the store does not have yet, since the log can be checked only against
  /// stored keys. It returns the record that it stored.
  package func approve(
    among keys: [KeyRecord], asking ask: Ask, saving save: (KeyRecord) throws -> KeyRecord = { $0 }
  ) throws -> Proof {
    let proof = try attempt(recordingSuccess: record) { cost in
      let challenge = try store.log.challenge(for: request)
      let question = Question(challenge, keys: keys, ledger: try store.attempts.load())
      return try Proof(verifying: ask(question, cost), to: question)
    }
    try store.log.record(proof, as: save(proof.key))
    for observer in caller.observers { observer(proof) }
    return proof
  }

  /// Counts `work` on a key as an attempt, and repeats it for a person who mistyped the PIN.
  package func attempt<Value>(
    recordingSuccess record: (Value, inout Ledger) -> Void = { _, _ in },
    _ work: (AttemptCost) throws -> Value
  ) throws -> Value {
    while true {
      do { return try attemptOnce(record, work) } catch let error as KeyGateError {
        guard error.code == .wrongPIN, error.attempts?.isLockedOut != true,
          caller.interaction.asksForPINAgain
        else { throw error }
        caller.interaction.report(.retrying(error))
      }
    }
  }

  /// It starts only if its result can be recorded, and a failure is counted and logged.
  private func attemptOnce<Value>(
    _ record: (Value, inout Ledger) -> Void, _ work: (AttemptCost) throws -> Value
  ) throws -> Value {
    let cost = AttemptCost(store.attempts)
    do {
      try store.attempts.checkCanRecord()
      try store.log.checkCanRecord()
      if !hasConsent { try caller.interaction.awaitConsent() }
      hasConsent = true
      let value = try work(cost)
      try cost.succeed { record(value, &$0) }
      return value
    } catch {
      let error = try cost.fail(KeyGateError(error), of: caller)
      if caller.isRefusal(error) { store.log.recordRefusal(of: request, error) }
      throw error
    }
  }

  private func record(_ proof: Proof, in ledger: inout Ledger) {
    ledger.restoreAttempts()
    let answer = proof.answer
    let last = ledger.lastUse(of: proof.key)
    var use = Ledger.Use(
      key: proof.key.id, counter: proof.facts.counter, time: Int64(store.now().wall),
      plug: answer.node.plugID)
    use.habit = answer.habit ?? last?.habit
    use.tookFinger = answer.strength == .touch ? last?.tookFinger : answer.strength == .fingerprint
    ledger.record(use)
  }
}
