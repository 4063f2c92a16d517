import Glibc
import KeyGateOS
import KeyGateProof

/// A `Session` whose keys this process asks itself, as everything but the root services does.
package final class KeySession {
  package let engine: Engine
  private let action: Action
  private let session: Session
  private let asker: KeyAsker

  package var caller: Caller {
    get { session.caller }
    set {
      session.caller = newValue
      asker.caller = newValue
    }
  }

  package var hasWaited: Bool { session.hasWaited }

  package var waitingProcesses: [pid_t] { session.waitingProcesses }

  /// Waits for the turn of an action that any enrolled key can approve.
  package static func begin(_ action: Action, for caller: Caller, on engine: Engine) throws
    -> KeySession
  {
    _ = try engine.keys.enrolled()
    return try KeySession(action, for: caller, on: engine)
  }

  /// Returns when no other request holds the prompt and there is no lockout.
  package init(_ action: Action, for caller: Caller, on engine: Engine) throws {
    self.engine = engine
    self.action = action
    session = try Session(action, for: caller, in: engine.store)
    asker = KeyAsker(engine.source, for: caller)
    asker.pinKeeper = action.changesAccess ? nil : engine.pinKeeper
  }

  /// Goes on to another touch for the same action.
  package func ask(_ step: Request.Step, policy: Policy) { session.ask(step, policy: policy) }

  /// Adds a sentence to what the next touch is shown to approve, and signs.
  package func explain(_ text: String) {
    session.ask(Request.Step(text, followsAction: true), policy: caller.policy)
  }

  /// Has an enrolled key, or one of `keys`, sign the request.
  @discardableResult
  package func approve(among keys: [KeyRecord]? = nil, secret: (any SecretRequest)? = nil) throws
    -> Proof
  {
    try approve(
      among: keys ?? engine.keys.enrolled(), secret: secret,
      notEnrolledError: keys.map { .otherKeyWanted($0.map(\.name)) } ?? .keyNotEnrolled,
      saving: { $0 })
  }

  /// The same for keys that the store may not have yet. See `Session.approve`.
  package func approve(
    among keys: [KeyRecord], secret: (any SecretRequest)?,
    notEnrolledError: KeyGateError = .keyNotEnrolled, on node: KeyNode? = nil,
    saving save: (KeyRecord) throws -> KeyRecord
  ) throws -> Proof {
    try session.approve(
      among: keys,
      asking: { question, cost in
        try asker.answer(
          to: question, secret: secret, notEnrolledError: notEnrolledError, on: node, cost: cost)
      }, saving: save)
  }

  /// The same where each attached key is to be asked in a way of the caller's own.
  package func approve(
    by key: KeyRecord, on node: KeyNode?, saving save: (KeyRecord) throws -> KeyRecord,
    asking work: (Question) -> KeyWork<KeyOutcome<Signer.Signed>>
  ) throws -> Proof {
    try session.approve(
      among: [key], asking: { try asker.answer(to: $0, from: work($0), on: node, cost: $1) },
      saving: save)
  }

  /// Has the key on `node` show, with a touch, which of `keys` it holds. That approves nothing.
  package func identify(among keys: [KeyRecord], on node: KeyNode) throws -> String {
    let challenge = try Challenge(
      caller.request(for: action), nonce: randomBytes(32), time: 0, log: nil)
    let question = Question(challenge, keys: keys, ledger: Ledger())
    return try session.attempt { try asker.answer(to: question, secret: nil, on: node, cost: $0) }
      .keyID
  }

  /// What the key that gave `proof` said of itself.
  package func info(of proof: Proof) -> KeyInfo { asker.signers[proof.answer.node] ?? KeyInfo() }

  /// Runs work that gives no proof on the keys, and keeps the count of attempts.
  @discardableResult
  package func attempt<Value: Sendable>(
    on node: KeyNode? = nil, mayBeTappedAgain: Bool = true,
    _ work: @escaping KeyWork<KeyOutcome<Value>>
  ) throws -> Value {
    try session.attempt {
      try asker.run(work, on: node, mayBeTappedAgain: mayBeTappedAgain, cost: $0)
    }
  }

  /// Spares the person typing a PIN that they have just given a key as its new one.
  package func note(_ pin: AcceptedPIN) { asker.acceptedPIN = pin }

  /// If the key on `node` has just accepted a PIN, that also serves at its next tap.
  package func noteThat(_ node: KeyNode, holds credential: Credential) {
    if asker.acceptedPIN?.node == node { asker.acceptedPIN?.credential = credential }
  }

  /// Runs `work` on every attached key, or on `node` alone, and returns the first success. For a card,
  /// see `KeyAsker.race`.
  package func race<Value: Sendable>(
    on node: KeyNode?, absence: KeyGateError = .unplugged, mayBeTappedAgain: Bool = true,
    _ work: @escaping KeyWork<Value>
  ) throws -> Value {
    try asker.race(on: node, absence: absence, mayBeTappedAgain: mayBeTappedAgain, work)
  }
}

extension Action {
  /// Whether it changes who has access. A PIN that is remembered for a while must not approve that.
  fileprivate var changesAccess: Bool {
    switch kind {
    case .unlock, .run, .lease, .sync, .pam, .remote, .runRule, .readSecrets, .listSecrets,
      .storeSecrets, .removeSecrets, .renameSecret, .ageRecipient, .ageDecrypt, .sshLogin, .sshSign:
      false
    case .acceptAccess, .changeVaultPolicy, .createVault, .addKeyToVault, .recoverVault,
      .renewRecoveryKey, .enrollKey, .importKeys, .removeKey, .remoteEnroll, .setPIN,
      .manageFingerprints, .sealPassword:
      true
    }
  }
}
