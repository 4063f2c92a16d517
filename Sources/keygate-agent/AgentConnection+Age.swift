import KeyGateAgent
import KeyGateCrypto
import KeyGateKeys
import KeyGateProcess
import KeyGateProof

// An age identity never leaves the agent. Only the keys of single files do.
extension AgentConnection {
  func ageIdentities(for policy: Policy) -> [HeldAgeIdentities] {
    state.holdings.withLock { $0.ageIdentities }.filter {
      $0.ticket.serves(channel.peer, policy: policy)
    }
  }

  /// It goes with the latest lease that serves this client.
  func add(_ identity: LockedBytes, as label: AgeIdentityLabel, policy: Policy) {
    state.holdings.withLock { holdings in
      guard
        let index = holdings.ageIdentities.lastIndex(where: {
          $0.ticket.serves(channel.peer, policy: policy)
        }),
        holdings.ageIdentities[index].identities.count < HeldAgeIdentities.limit
      else { return }
      holdings.ageIdentities[index].identities[label] = identity
    }
  }

  /// A file's key leaves only once the use is in the log.
  func unwrap(
    _ candidates: [WrappedFileKey], with label: AgeIdentityLabel, for use: LeaseUse,
    _ engine: Engine
  ) throws {
    let serving = ageIdentities(for: use.policy)
    var reply = serving.isEmpty ? AgentReply.nothing : .otherAgeIdentity
    for held in serving {
      guard let secrets = held.identities[label] else { continue }
      reply = .unwrapped
      for part in 0..<secrets.partCount {
        guard let fileKey = try X25519Identity(secrets[part]).unwrap(candidates) else { continue }
        try log(use, under: held.ticket, engine)
        return try channel.send(reply, secrets: [fileKey])
      }
    }
    try channel.send(reply)
  }
}
