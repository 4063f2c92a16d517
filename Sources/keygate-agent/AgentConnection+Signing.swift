import KeyGateAgent
import KeyGateKeys
import KeyGateOS
import KeyGateProof

extension AgentConnection {
  /// One refusal must leave the key more than its last two tries.
  private static let fewestTries = 4

  /// Has the key sign with its remembered PIN and a touch. This is the PIN's only way out.
  func sign(_ request: SigningRequest, _ engine: Engine) throws {
    let held = state.holdings.withLock { $0.pins.first { $0.node == request.node } }
    guard let held, request.credentials.contains(held.credential) else {
      return try channel.send(AgentReply.nothing)
    }
    // The client sends nothing meanwhile, so a readable socket means that it has gone.
    let key = try engine.source.open(
      held.node, cancellation: Cancellation(watching: channel.socket))
    // Checked with the device open, since its path could have passed to another key just before.
    guard engine.source.attachedKeys().contains(held.node) else { throw KeyGateError.unplugged }
    guard try key.pinTries() >= Self.fewestTries else {
      return try channel.send(AgentReply.nothing)
    }

    let asked = AssertionRequest(
      request.clientData, credentials: [held.credential], needsTouch: true,
      verification: .pin(held.pin[0]), salts: request.salts)
    let reply: AssertionReply
    do {
      reply = try key.getAssertion(asked) { try? channel.send(AgentReply.waiting) }
    } catch  where key.pinStatus == .sent {
      state.holdings.withLock { $0.pins.removeAll { $0.node == held.node } }
      throw KeyGateError(
        .wrongPIN, "The key did not accept the remembered PIN, so it was forgotten.",
        hint: "Type the key's PIN.")
    }
    let secrets = reply.secret.map { [$0] } ?? []
    try channel.send(AgentReply.signed(reply.assertion, held.credential), secrets: secrets)
  }
}
