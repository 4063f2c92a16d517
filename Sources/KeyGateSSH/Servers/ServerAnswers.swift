import KeyGateEnrollment
import KeyGateKeys
import KeyGateOS
import KeyGateProof
import KeyGateRemote
import KeyGateStore

/// Puts a server's request to the laptop's key, on the same path as any request of the laptop's own.
struct ServerAnswers {
  let engine: Engine
  let host: RemoteHost

  func reply(to request: ServerRequest, for caller: Caller) throws -> LaptopReply {
    var caller = caller
    switch request {
    case .approve(let claims, let digest, let credentials):
      caller.policy = claims.policy
      let action = Action.approveForServer(host, claims, serverDigest: digest)
      return try sign(in: KeySession(action, for: caller, on: engine), with: credentials)
    case .enroll(let policy, let credentials):
      caller.policy = policy
      return try make(
        in: KeySession(.enrollForServer(host), for: caller, on: engine), beside: credentials)
    }
  }

  private func sign(in session: KeySession, with credentials: [RemoteCredential]) throws
    -> LaptopReply
  {
    let keys = try credentials.map { try $0.recordOnLaptop() }
    let proof = try session.approve(
      among: keys, secret: nil, notEnrolledError: LaptopRefusal.otherKey.error,
      saving: engine.keys.keepForLog)
    return .signed(
      credential: keys.prefix { $0 != proof.key }.count, assertion: proof.answer.assertion,
      hostKey: host.hostKey, digest: try sha256(proof.challenge.clientData))
  }

  private func make(in session: KeySession, beside known: [RemoteCredential]) throws -> LaptopReply
  {
    let policy = session.caller.policy
    let maker = CredentialMaker(
      enrolled: try known.map { try $0.recordOnLaptop() },
      relyingParty: Credential.remoteRelyingParty, policy: policy)
    let key = try session.attempt(maker.ask).record(named: "", policy: policy, at: engine.now())
    try engine.log.record(.enrolled, request: session.caller.request(for: .enrollForServer(host)))
    return .made(
      credential: RemoteCredential(onLaptop: key), model: key.model, abilities: key.knownAbilities,
      hostKey: host.isForwardedOn ? nil : host.hostKey)
  }
}
