import Glibc
import KeyGateHidraw
import KeyGateOS
import KeyGateProof

/// The monitor's side of an asker: it hands the child devices and PINs, and takes back an answer.
///
/// The child may be hostile. Nothing here makes a `Proof`: `Session` verifies what this returns.
package final class SandboxedAsker {
  /// Far more than a key that comes and goes for an hour gives rise to.
  private static let promptLimit = 1000
  /// How long a child has to stop the key blinking, once the request is cancelled.
  private static let timeToStop = Duration.milliseconds(700)

  /// The argument with which a child connects to pcscd before it confines itself.
  package static let cardsArgument = "cards"
  /// Only the child knows of cards, and none is known again at its next tap.
  private static let card = KeyNode(path: "", product: "", plugID: KeyNode.cardPrefix)

  private let child: SandboxedChild
  private let caller: Caller
  private let bus: any KeyBus
  private var openedKeys: Set<KeyNode> = []
  private var prompts = 0
  private var pin: SecretBytes?
  private var mayHaveSentPIN = false

  /// An asker for one try.
  package init(
    in sandbox: any Sandbox, for caller: Caller, on bus: any KeyBus = HidrawBus(),
    handing agent: Descriptor? = nil, withCardReaders: Bool = false
  ) throws {
    child = try sandbox.start(
      .asker, arguments: withCardReaders ? [Self.cardsArgument] : [],
      handing: [agent].compactMap { $0 })
    if withCardReaders { openedKeys = [Self.card] }
    self.caller = caller
    self.bus = bus
  }

  /// Has an attached key sign.
  package func answer(to question: Question, for purpose: AskerJob.Purpose, _ cost: AttemptCost)
    throws -> Answer
  {
    var fields = try run(purpose, question, cost)
    let (keyID, assertion) = try Self.signature(in: &fields)
    // A signature does not say how the key verified the person, but a PIN is no fingerprint.
    let strength = min(try fields.word(), pin == nil ? Policy.fingerprint : .verify)
    let plugID = try fields.text(atMost: 256)
    guard let node = openedKeys.first(where: { $0.plugID == plugID }) else {
      throw Fields.Garbled()
    }
    var answer = Answer(keyID: keyID, assertion: assertion, strength: strength, node: node)
    answer.secret = try fields.optional { try $0.secret(atMost: 32) }
    answer.habit = try fields.optional {
      try ModelHabit(model: $0.text(atMost: 128), blinksForStrangers: $0.flag())
    }
    answer.typedPIN = strength == .verify && mayHaveSentPIN ? pin : nil
    return answer
  }

  /// Has the forwarded agent sign.
  package func remoteAnswer(
    to question: Question, _ claims: ServerClaims, hasAgent: Bool, _ cost: AttemptCost
  ) throws -> RemoteAnswer {
    var fields = try run(.approveRemotely(claims, hasAgent: hasAgent), question, cost)
    let (keyID, assertion) = try Self.signature(in: &fields)
    return try RemoteAnswer(
      keyID: keyID, assertion: assertion, hostKey: fields.text(atMost: 128),
      laptopDigest: fields.text(atMost: 64))
  }

  private static func signature(in fields: inout Fields) throws -> (String, Assertion) {
    let keyID = try fields.text(atMost: 12)
    let authenticatorData = try fields.data(atMost: 1024)
    let signature = try fields.data(atMost: 512)
    return (keyID, Assertion(authenticatorData: authenticatorData, signature: signature))
  }

  /// Serves the child until it is done, and returns its last fields.
  private func run(_ purpose: AskerJob.Purpose, _ question: Question, _ cost: AttemptCost) throws
    -> Fields
  {
    let job = AskerJob(
      purpose: purpose, question: question, timeout: caller.timeout, patience: caller.patience)
    child.send(job)
    // It may wait for a key, for a touch that picks one, and for the touch that signs.
    let allowance = caller.timeout * 3 + .seconds(10)
    var deadline = ContinuousClock.now + allowance
    var hasReportedFailure = false
    do {
      while true {
        // A wait that ends by cancellation has read nothing, so the rest can still be read whole.
        _ = try caller.cancellation.wait(for: child.channel.socket.raw, until: deadline)
        guard .now < deadline else { throw KeyGateError.sandboxFailed("took too long") }
        var message = try child.receive(by: .now + Self.timeToStop, nil)
        if message.kind == .done { return message.fields }
        if message.kind == .failed {
          let error = try message.fields.error()
          hasReportedFailure = true
          throw error
        }
        try serve(message.kind, &message.fields, job, cost)
        if message.kind == .needsPIN { deadline = .now + allowance }
      }
    } catch {
      // Unless the child says how it ended, a PIN that it was cleared to send counts as wrong.
      if !hasReportedFailure, !stop(cost), mayHaveSentPIN { cost.forbidRefund() }
      throw error
    }
  }

  /// Has the child stop the key blinking. Returns whether it then said how it ended.
  private func stop(_ cost: AttemptCost) -> Bool {
    shutdown(child.channel.socket.raw, Int32(SHUT_WR))
    let deadline = ContinuousClock.now + Self.timeToStop
    while .now < deadline, let kind = try? child.receive(by: deadline, nil).kind {
      if kind == .pinTryWasSpent { cost.forbidRefund() }
      if kind == .done || kind == .failed { return true }
    }
    return false
  }

  private func serve(
    _ kind: ChildMessage, _ fields: inout Fields, _ job: AskerJob, _ cost: AttemptCost
  ) throws {
    if kind == .progress || kind == .needsPIN { prompts += 1 }
    guard prompts <= Self.promptLimit else { throw Fields.Garbled() }
    // Whoever is behind a forwarded agent gets no device and no PIN of this machine's.
    if case .approveRemotely = job.purpose, kind != .progress { throw Fields.Garbled() }
    switch kind {
    case .listKeys: child.send(bus.scan())
    case .openKey: try openKey(pluggedAs: fields.text(atMost: 256))
    case .progress: caller.interaction.report(try Self.progress(in: &fields))
    case .needsPIN:
      guard job.question.challenge.policy < .fingerprint else { throw Fields.Garbled() }
      let request = try PINRequest(
        keyName: fields.text(atMost: 1024).escaped, triesLeft: fields.number(in: 3...Int(Int32.max))
      )
      let typed = try caller.interaction.pin(for: request, by: .now + caller.timeout)
      pin = typed
      child.send(caller.interaction.asksForPINAgain, secrets: [typed])
    case .willSendPIN:
      guard pin != nil else { throw Fields.Garbled() }
      try cost.countBeforeSendingPIN()
      mayHaveSentPIN = true
      child.send(true)
    case .pinTryWasSpent: cost.forbidRefund()
    case .done, .failed, .quiet: throw Fields.Garbled()
    }
  }

  /// Only what this process finds to be a FIDO key is opened. Other hidraw nodes are keyboards.
  /// The reply is an `errno`, or zero and then the descriptor.
  private func openKey(pluggedAs plugID: String) {
    do throws(SystemError) {
      guard let node = bus.scan().first(where: { $0.plugID == plugID }) else {
        throw SystemError(ENODEV)
      }
      let device = try bus.open(node)
      openedKeys.insert(node)
      child.send(0)
      child.pass(device)
    } catch { child.send(error.code) }
  }

  private static func progress(in fields: inout Fields) throws -> AuthenticationProgress {
    switch try fields.word() as AskerProgress {
    case .insertKey: .insertKey(try fields.error())
    case .retrying: .retrying(try fields.error())
    case .touch: .touch
    case .fingerprint: .fingerprint
    case .confirmOnKey: .confirmOnKey
    case .chooseKey: .chooseKey
    case .tap: .tap
    case .tapAgain: .tapAgain
    case .holdCard: .holdCard
    case .pin: .pin
    }
  }
}

extension Session {
  /// Has an attached key sign, through a fresh asker for each try. Nil `keys` are all enrolled ones.
  package func approve(
    for purpose: AskerJob.Purpose, among keys: [KeyRecord]? = nil, _ sandbox: any Sandbox,
    on bus: any KeyBus = HidrawBus()
  ) throws -> Proof {
    try approve(among: keys ?? store.keys.enrolled()) { question, cost in
      func ask(withCardReaders: Bool) throws -> Answer {
        try SandboxedAsker(in: sandbox, for: caller, on: bus, withCardReaders: withCardReaders)
          .answer(to: question, for: purpose, cost)
      }
      // pcscd can take a second to start, so it is left alone while a USB key will do.
      do { return try ask(withCardReaders: false) } catch let error as KeyGateError
        where error.cause == .needsCardReaders
      {
        return try ask(withCardReaders: true)
      }
    }
  }
}
