import KeyGateEngine
import KeyGateFIDO
import KeyGateModel
import KeyGateOS
import KeyGateRemote

/// Puts a server's request to the laptop's key, on the same path as any request of the laptop's own.
package struct ServerAnswers {
  private let engine: Engine
  private let host: RemoteHost

  package init(_ engine: Engine, from host: RemoteHost) {
    self.engine = engine
    self.host = host
  }

  package func reply(to request: ServerRequest, for caller: Caller) throws -> LaptopReply {
    var caller = caller
    switch request {
    case .approve(let claims, let digest, let credentials):
      caller.policy = claims.policy
      let action = Action.approveForServer(host, claims, serverDigest: digest)
      return try sign(in: Session(action, for: caller, on: engine), with: credentials)
    case .enroll(let policy, let credentials):
      caller.policy = policy
      return try make(
        in: Session(.enrollForServer(host), for: caller, on: engine), beside: credentials)
    }
  }

  private func sign(in session: Session, with credentials: [RemoteCredential]) throws -> LaptopReply
  {
    let keys = try credentials.map { try $0.recordOnLaptop() }
    let proof = try session.prove(
      among: keys, secret: nil, notEnrolledError: LaptopRefusal.otherKey.error)
    if try engine.keys.load().usedForServers?.contains(proof.key) != true {
      try engine.keys.update { $0.usedForServers = ($0.usedForServers ?? []) + [proof.key] }
    }
    try engine.log.record(proof)
    return .signed(
      credential: keys.prefix { $0 != proof.key }.count, assertion: proof.assertion,
      hostKey: host.hostKey, digest: try sha256(proof.challenge.clientData))
  }

  private func make(in session: Session, beside known: [RemoteCredential]) throws -> LaptopReply {
    let policy = session.caller.policy
    let maker = CredentialMaker(
      enrolled: try known.map { try $0.recordOnLaptop() },
      relyingParty: Credential.remoteRelyingParty, policy: policy)
    let key = try session.attempt { maker.ask }.record(named: "", policy: policy, at: engine.now())
    try engine.log.record(.enrolled, request: session.caller.request(for: .enrollForServer(host)))
    return .made(
      credential: RemoteCredential(onLaptop: key), model: key.model, abilities: key.knownAbilities,
      hostKey: host.isForwardedOn ? nil : host.hostKey)
  }
}
