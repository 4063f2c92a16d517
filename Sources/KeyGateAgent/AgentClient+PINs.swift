import Glibc
import KeyGateKeys
import KeyGateOS
import KeyGateProof

extension AgentClient: PINKeeper {
  /// The signature is verified by the session, like any other.
  package func finish<Value>(_ pending: PendingPIN<Value>, through asker: KeyAsker) throws -> Value?
  {
    guard case .done = ask(.holdsPIN(pending.node))?.message else { return nil }
    let keys = KeysThroughAgent(agent: self, info: pending.info)
    do {
      return try asker.race(on: pending.node, through: keys) {
        try pending.work($0, .rememberedPIN)
      }
    } catch let error as KeyGateError where error.code == .wrongPIN {
      // Nobody mistyped anything, so this costs no attempt.
      asker.caller.interaction.report(.retrying(error))
      return nil
    } catch let error as KeyGateError where error.code == .pinUnavailable {
      return nil
    }
  }

  /// An observer for a request. Best effort: if the PIN cannot be kept, it is asked for again.
  package func rememberPIN(from proof: Proof) { rememberPIN(from: proof, as: proof.key) }

  /// The same where the key that signed is known by another of its credentials.
  package func rememberPIN(from proof: Proof, as key: KeyRecord) {
    // A spare is enrolled to be put away, so a PIN typed for an enrolment is not kept.
    guard proof.challenge.action != Action.Kind.enrollKey.rawValue else { return }
    // With its PIN remembered, a card that was left on its reader would need no person at all.
    guard let pin = proof.answer.typedPIN, !proof.answer.node.isCard,
      let ticket = try? engine.grace.ticket(
        after: proof.approval(by: key), length: engine.settings.rememberPIN, for: nil),
      let channel = try? start()
    else { return }
    _ = try? ask(
      .keepPIN(ticket, proof.answer.node, proof.key.credential), secrets: [pin], over: channel)
  }
}

/// The attached keys, with the agent doing the talking.
private struct KeysThroughAgent: AuthenticatorSource {
  let agent: AgentClient
  let info: KeyInfo

  func attachedKeys() -> [KeyNode] { agent.engine.source.attachedKeys() }
  func makeArrivalMonitor() -> (any ArrivalMonitor)? { nil }

  func open(_ node: KeyNode, cancellation: Cancellation) -> any Authenticator {
    KeyThroughAgent(node: node, info: info, agent: agent, cancellation: cancellation)
  }
}

/// A key that the agent gives its remembered PIN. It signs, and does nothing else.
private final class KeyThroughAgent: Authenticator {
  private static let unable = KeyGateError(
    .pinUnavailable, "The agent cannot give the key its PIN.", hint: "Type it.")

  let node: KeyNode
  let info: KeyInfo
  let transport = "keygate-agent"
  /// A request that may have carried a PIN is never repeated.
  let pinStatus = PINStatus.sent
  private let agent: AgentClient
  private let cancellation: Cancellation

  init(node: KeyNode, info: KeyInfo, agent: AgentClient, cancellation: Cancellation) {
    self.node = node
    self.info = info
    self.agent = agent
    self.cancellation = cancellation
  }

  func getAssertion(_ request: AssertionRequest, onWaiting: @escaping OnWaiting) throws
    -> AssertionReply
  {
    guard let channel = agent.connect() else { throw Self.unable }
    // The agent then stops the key blinking, and closes it.
    defer { channel.hangUp() }
    let signing = SigningRequest(
      node: node, clientData: request.clientData, credentials: request.credentials,
      salts: request.salts)
    do {
      try channel.send(AgentRequest.sign(signing))
      while true {
        let reply = try channel.receive(AgentReply.self, by: nil, cancellation)
        try reply.message.check()
        switch reply.message {
        case .waiting: onWaiting()
        case .signed(let assertion, let credential):
          return AssertionReply(
            credential: credential, assertion: assertion, secret: reply.secrets.first)
        default: throw Self.unable
        }
      }
    } catch is SystemError { throw Self.unable }
  }

  func describeModel() throws -> KeyDescription? { throw Self.unable }
  func pinTries() throws -> Int { throw Self.unable }
  func setPIN(_: SecretBytes, old: Verification) throws { throw Self.unable }
  func waitForSelection(onWaiting: @escaping OnWaiting) throws -> Bool { throw Self.unable }

  func makeCredential(_: CredentialRequest, onWaiting: @escaping OnWaiting) throws -> Credential {
    throw Self.unable
  }
}
