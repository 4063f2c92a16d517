import KeyGateAgent
import KeyGateKeys
import KeyGateOS
import KeyGateOpenSSH
import KeyGateProof

extension AgentConnection {
  /// One refusal must leave the key more than its last two tries.
  private static let fewestTries = 4

  /// Has the key sign with its remembered PIN and a touch. This is the PIN's only way out.
  func sign(_ request: SigningRequest, _ engine: Engine) throws {
    let held = state.holdings.withLock { $0.pins.first { $0.node == request.node } }
    let enrolled = try engine.keys.load().keys.map(\.credential)
    let credentials = request.credentials.filter { request.mayUsePIN(for: $0, among: enrolled) }
    guard let held, !credentials.isEmpty else { return try channel.send(AgentReply.nothing) }
    // The client sends nothing meanwhile, so a readable socket means that it has gone.
    let key = try engine.source.open(
      held.node, cancellation: Cancellation(watching: channel.socket))
    // Checked with the device open, since its path could have passed to another key just before.
    guard engine.source.attachedKeys().contains(held.node) else { throw KeyGateError.unplugged }
    guard try key.pinTries() >= Self.fewestTries else {
      return try channel.send(AgentReply.nothing)
    }

    let asked = AssertionRequest(
      request.clientData, credentials: credentials, needsTouch: true,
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
    let signer = reply.credential ?? credentials[0]
    try channel.send(AgentReply.signed(reply.assertion, signer), secrets: secrets)
  }
}

extension SigningRequest {
  /// The PIN serves the person's own store, and SSH. It signs nothing that PAM or a web site accepts.
  fileprivate func mayUsePIN(for credential: Credential, among enrolled: [Credential]) -> Bool {
    guard credential.isForSSH else {
      return credential.relyingParty == Credential.userRelyingParty && enrolled.contains(credential)
    }
    let data = try? SignedData(Array(clientData), for: credential)
    return data?.isForKeyGateServer == false && salts.isEmpty
  }
}
