import KeyGateFIDO
import KeyGateModel
import KeyGateOS

/// One command's turn at the keys, and the one path from a request to a verdict.
package final class Session {
  package let engine: Engine
  package var caller: Caller
  private(set) var request: Request
  /// A PIN that this very key just accepted, so that enrolling asks for it once.
  var acceptedPIN: (node: KeyNode, pin: SecretBytes)?
  /// Whether the latest attempt had its PIN from the caller's `PINKeeper`.
  package internal(set) var usedRememberedPIN = false
  /// Whether the request had to wait for its turn. Much may have changed meanwhile.
  package internal(set) var hasWaited = false
  var lock: PromptLock?
  private var hasConsent = false
  /// Keys that are open already, for the first race to use.
  var openedKeys: [KeyThread] = []

  /// Asks once. It returns only after a verified signature by an enrolled key.
  package static func approve(_ action: Action, for caller: Caller, on engine: Engine) throws
    -> Approval
  {
    try begin(action, for: caller, on: engine).approve().approval
  }

  /// Waits for the turn of an action that any enrolled key can approve.
  package static func begin(_ action: Action, for caller: Caller, on engine: Engine) throws
    -> Session
  {
    try Session(action, for: caller, on: engine) { _ = try engine.keys.enrolled() }
  }

  /// Returns when no other request holds the prompt and there is no lockout.
  ///
  /// With `check`, which throws if the request is pointless, the keys are opened meanwhile. The
  /// caller must then go straight on to `approve`.
  package init(
    _ action: Action, for caller: Caller, on engine: Engine,
    openingKeysDuring check: (() throws -> Void)? = nil
  ) throws {
    self.engine = engine
    self.caller = caller
    request = caller.request(for: action)
    if check != nil, !mustJoinQueue, let headStart = HeadStart(engine) {
      lock = headStart.lock
      openedKeys = headStart.keys
    }
    try check?()
    caller.interaction.begin(Prompt(request, timeout: caller.timeout))
    try waitForTurn()
  }

  /// The keys are closed before the next request gets its turn.
  deinit { openedKeys = [] }

  /// Goes on to another touch for the same action.
  package func ask(_ step: Request.Step, policy: Policy) {
    request.step = step
    request.policy = policy
    caller.interaction.begin(Prompt(request, timeout: caller.timeout))
  }

  /// Has an enrolled key sign the request, and logs the approval.
  @discardableResult
  package func approve(among keys: [KeyRecord]? = nil, secret: (any SecretRequest)? = nil) throws
    -> Proof
  {
    let notEnrolledError = keys.map { KeyGateError.otherKeyWanted($0.map(\.name)) }
    let proof = try prove(
      among: keys ?? engine.keys.enrolled(), secret: secret,
      notEnrolledError: notEnrolledError ?? .keyNotEnrolled)
    try engine.log.record(proof, usedRememberedPIN: usedRememberedPIN)
    rememberPIN(of: proof)
    return proof
  }

  /// Has one of `keys` sign the request. The caller must log the proof.
  package func prove(
    among keys: [KeyRecord], secret: (any SecretRequest)?,
    notEnrolledError: KeyGateError = .keyNotEnrolled, on node: KeyNode? = nil
  ) throws -> Proof {
    let ledger = try engine.attempts.load()
    func makeWork() throws -> KeyWork<KeyOutcome<Proof>> {
      let signer = Signer(
        keys: ledger.lastUsedFirst(keys), ledger: ledger,
        challenge: try engine.log.challenge(for: request), secret: secret,
        notEnrolledError: notEnrolledError)
      return signer.ask
    }
    return try attempt(on: node, makeWork, recordSuccess: record)
  }

  /// The same for a key on another machine, which `ask` reaches.
  package func prove(by ask: (Challenge, Ledger) throws -> Proof) throws -> Proof {
    try countingAttempt(recordSuccess: record) { _ in
      try ask(engine.log.challenge(for: request), engine.attempts.load())
    }
  }

  /// Runs work on the keys and keeps the count of attempts. The work is made anew for each try, so
  /// that each has a fresh challenge.
  @discardableResult
  package func attempt<Value: Sendable>(
    on node: KeyNode? = nil, _ makeWork: () throws -> KeyWork<KeyOutcome<Value>>,
    recordSuccess: (Value, inout Ledger) -> Void = { _, _ in }
  ) throws -> Value {
    var absence = KeyGateError.noKey
    while true {
      var hasReachedPIN = false
      do {
        return try countingAttempt(recordSuccess: recordSuccess) { cost in
          switch try race(on: node, absence: absence, makeWork()) {
          case .done(let result): return result
          case .needsPIN(let pending):
            hasReachedPIN = true
            return try finish(pending, cost: cost)
          }
        }
      } catch let error as KeyGateError where error.attempts?.isLockedOut != true {
        if error.code == .wrongPIN, caller.interaction.asksForPINAgain {
          caller.interaction.report(.retrying(error))
        } else if error.code == .unplugged, hasReachedPIN, node == nil, caller.patience > .none {
          absence = error
        } else {
          throw error
        }
      }
    }
  }

  /// One try. It starts only if its result can be recorded, and a failure is counted and logged.
  private func countingAttempt<Value>(
    recordSuccess: (Value, inout Ledger) -> Void, _ ask: (AttemptCost) throws -> Value
  ) throws -> Value {
    let cost = AttemptCost(engine.attempts)
    usedRememberedPIN = false
    do {
      try engine.attempts.checkCanRecord()
      try engine.log.checkCanRecord()
      try awaitConsent()
      let value = try ask(cost)
      try cost.succeed { recordSuccess(value, &$0) }
      return value
    } catch {
      let error = try cost.fail(KeyGateError(error), isUnattended: caller.isUnattended)
      if !caller.isStandingBy(through: error) { engine.log.recordRefusal(of: request, error) }
      throw error
    }
  }

  /// Runs `work` on every attached key, or on `node` alone, and returns the first success.
  package func race<Value: Sendable>(
    on node: KeyNode?, absence: KeyGateError = .unplugged,
    through source: (any AuthenticatorSource)? = nil, _ work: @escaping KeyWork<Value>
  ) throws -> Value {
    let race = Race(
      timeout: caller.timeout, patience: node == nil ? caller.patience : .none,
      absence: node == nil ? absence : .unplugged)
    let runner = try RaceRunner(
      race, on: source ?? engine.source, only: node, opened: openedKeys, work)
    openedKeys = []
    return try runner.run(caller.interaction, caller.cancellation)
  }

  private func awaitConsent() throws {
    if !hasConsent { try caller.interaction.awaitConsent() }
    hasConsent = true
  }

  private func record(_ proof: Proof, in ledger: inout Ledger) {
    ledger.attempts.restore()
    let use = Ledger.Use(
      key: proof.key.id, counter: proof.facts.counter, time: Int64(engine.now().wall),
      plug: proof.node.plugID)
    ledger.record(use)
    if engine.locations.account != nil, let acceptedPIN, acceptedPIN.node == proof.node {
      ledger.record(PINShape(of: acceptedPIN.pin), of: proof.key)
    }
  }

}
