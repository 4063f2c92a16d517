import FoundationEssentials
import KeyGateEngine
import KeyGateFIDO
import KeyGateModel
import KeyGateOS

/// A key on the user's own computer, as a server asks it. Only `Proof` decides what counts.
package struct ForwardedKey {
  private static let node = KeyNode(path: "ssh", product: "", plugID: "ssh")

  private let keys: [KeyRecord]
  private let socket: Descriptor?
  /// The PAM service or the rule, for the laptop to show.
  private let service: String
  /// At an enrolment, a host key that root is about to accept as this server's.
  package var newHostKey: String?

  package init(among keys: [KeyRecord], over socket: Descriptor?, for service: String) {
    self.keys = keys
    self.socket = socket
    self.service = service
  }

  /// Nil where the request is for a key at this machine.
  package init?(in keyring: Keyring, isOverSSH: Bool, over socket: Descriptor?, for service: String)
  {
    guard !keyring.remoteKeys.isEmpty, isOverSSH || keyring.keys.isEmpty else { return nil }
    self.init(among: keyring.remoteKeys, over: socket, for: service)
  }

  /// Has the key sign the session's request, and logs the approval.
  package func approve(in session: Session) throws -> Proof {
    let proof = try prove(in: session)
    try session.engine.log.record(proof)
    return proof
  }

  /// The caller must log the proof.
  package func prove(in session: Session) throws -> Proof {
    try session.prove { challenge, ledger in
      let caller = session.caller
      let agent = try ForwardedAgent(socket, timeout: caller.timeout, caller.cancellation)
      let held = try keysHeld(by: agent)
      guard !held.isEmpty || keys.contains(where: \.credential.isForKeyGate) else {
        throw KeyGateError.noEnrolledSSHKey
      }
      caller.interaction.report(.touch)
      let account = session.engine.locations.account?.name ?? ""
      let answer =
        held.isEmpty
        ? try askKeyGate(agent, challenge, account: account)
        : try askSSHAgent(agent, challenge, held)
      var signed = challenge
      signed.envelope = answer.envelope
      return try Proof(
        verifying: AssertionReply(credential: nil, assertion: answer.assertion, secret: nil),
        to: signed, by: answer.key, on: (Self.node, KeyInfo()),
        strength: max(challenge.policy, answer.key.policy), ledger: ledger, secretSize: 0)
    }
  }

  private typealias Answer = (key: KeyRecord, assertion: Assertion, envelope: Envelope)

  /// The enrolled OpenSSH keys that the agent lists.
  private func keysHeld(by agent: ForwardedAgent) throws -> [KeyRecord] {
    let wanted = keys.filter { !$0.credential.isForKeyGate }
    guard !wanted.isEmpty else { return [] }
    let listed = Set(try agent.keys())
    return wanted.filter { listed.contains($0.credential.sshKey) }
  }

  /// The claims go into the envelope from here, so a signature over any others does not verify.
  private func askKeyGate(_ agent: ForwardedAgent, _ challenge: Challenge, account: String) throws
    -> Answer
  {
    let own = keys.filter(\.credential.isForKeyGate)
    let credentials = own.map(RemoteCredential.init(onServer:))
    let claims = ServerClaims(
      service: service, account: account, command: challenge.command, policy: challenge.policy,
      credentials: try credentials.digest)
    let request = ServerRequest.approve(
      claims: claims, digest: try sha256(challenge.clientData),
      credentials: credentials)
    guard case .signed(let index, let assertion, let hostKey, let digest) = try agent.ask(request),
      own.indices.contains(index)
    else { throw KeyGateError.garbledAgent }
    guard try hostKey == newHostKey || HostKeys.include(hostKey) else {
      throw KeyGateError.otherHost(hostKey)
    }
    return (
      own[index], assertion, .onServer(claims: claims, hostKey: hostKey, laptopDigest: digest)
    )
  }

  /// A spare's key can be loaded while the spare is in a drawer, so each gets a turn.
  private func askSSHAgent(_ agent: ForwardedAgent, _ challenge: Challenge, _ held: [KeyRecord])
    throws -> Answer
  {
    let able = held.filter { max(challenge.policy, $0.policy) < .fingerprint }
    guard !able.isEmpty else { throw KeyGateError.agentHasNoFingerprint }
    let data = Envelope.sshsig.clientData(around: try sha256Bytes(challenge.clientData))
    for key in able {
      guard let assertion = try agent.sign(Array(data), with: key.credential) else { continue }
      // Only for a better message: `Proof` refuses such a signature too.
      let facts = try? assertion.verify(data, by: key.credential, requiring: .touch)
      if facts?.userVerified == false, max(challenge.policy, key.policy) > .touch {
        throw KeyGateError.agentDidNotVerify
      }
      return (key, assertion, .sshsig)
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
  fileprivate static let agentHasNoFingerprint = Self(
    .policyUnsupported, "An ssh-agent cannot be held to the policy fingerprint.",
    hint: "Use the policy verify, or connect with `keygate ssh`.")

  fileprivate static func otherHost(_ hostKey: String) -> Self {
    Self(
      .invalidAssertion, "The approval is for another server, whose host key is \(hostKey.quoted).",
      hint: "If that is this server's own key, root can add that text to \(HostKeys.listPath).")
  }
}
