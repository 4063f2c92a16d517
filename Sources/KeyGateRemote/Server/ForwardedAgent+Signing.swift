import FoundationEssentials
import KeyGateMonitor
import KeyGateOS
import KeyGateOpenSSH
import KeyGateProof

// Getting a signature from the agent. `ForwardedKey` and `Proof` decide whether it counts.
extension ForwardedAgent {
  /// `claims` are for `keygate ssh` to show.
  package func answer(
    to question: Question, _ claims: ServerClaims, _ interaction: any Interaction
  ) throws -> RemoteAnswer {
    let own = question.keys.filter(\.credential.isForKeyGate)
    let held = try held(among: question.keys.filter { !$0.credential.isForKeyGate })
    guard !held.isEmpty || !own.isEmpty else { throw KeyGateError.noEnrolledSSHKey }
    interaction.report(.touch)
    return held.isEmpty
      ? try askKeyGate(question.challenge, claims, among: own)
      : try askSSHAgent(question.challenge, among: held)
  }

  /// The enrolled OpenSSH keys that the agent lists.
  private func held(among wanted: [KeyRecord]) throws -> [KeyRecord] {
    guard !wanted.isEmpty else { return [] }
    let listed = Set(try keys())
    return wanted.filter { listed.contains($0.credential.sshKey) }
  }

  private func askKeyGate(_ challenge: Challenge, _ claims: ServerClaims, among keys: [KeyRecord])
    throws -> RemoteAnswer
  {
    let request = ServerRequest.approve(
      claims: claims, digest: try sha256(challenge.clientData),
      credentials: keys.map(RemoteCredential.init(onServer:)))
    guard case .signed(let index, let assertion, let hostKey, let digest) = try ask(request),
      keys.indices.contains(index)
    else { throw KeyGateError.garbledAgent }
    return RemoteAnswer(
      keyID: keys[index].id, assertion: assertion, hostKey: hostKey, laptopDigest: digest)
  }

  /// A spare's key can be loaded while the spare is in a drawer, so each gets a turn.
  private func askSSHAgent(_ challenge: Challenge, among held: [KeyRecord]) throws -> RemoteAnswer {
    let able = held.filter { max(challenge.policy, $0.policy) < .fingerprint }
    guard !able.isEmpty else { throw KeyGateError.agentHasNoFingerprint }
    let data = Envelope.sshsig.clientData(around: try sha256Bytes(challenge.clientData))
    for key in able {
      guard let assertion = try sign(Array(data), with: key.credential) else { continue }
      // Only for a better message: `Proof` refuses such a signature too.
      let facts = try? assertion.verify(data, by: key.credential, requiring: .touch)
      if facts?.userVerified == false, max(challenge.policy, key.policy) > .touch {
        throw KeyGateError.agentDidNotVerify
      }
      return RemoteAnswer(keyID: key.id, assertion: assertion, hostKey: "", laptopDigest: "")
    }
    throw KeyGateError.agentRefused
  }
}

extension KeyGateError {
  fileprivate static let noEnrolledSSHKey = Self(
    .keyNotEnrolled, "The forwarded agent has no key that is enrolled here.",
    hint: "Load it with `ssh-add` on your computer, and connect with `ssh -A`.")
  fileprivate static let agentRefused = Self(
    .cancelled, "The forwarded agent did not sign.",
    hint: "Plug the key in, and touch it while it blinks.")
  fileprivate static let agentDidNotVerify = Self(
    .policyUnsupported, "The key signed for a touch alone, and its PIN is needed.",
    hint: "Make the key with `ssh-keygen -O verify-required`, or use the policy touch.")
}
