import FoundationEssentials
import KeyGateOS
import KeyGateProof

/// What came back through a forwarded agent. Nothing in it has been verified.
package struct RemoteAnswer: Sendable {
  package let keyID: String
  package let assertion: Assertion
  /// What `keygate ssh` says that it signed beside the server's request. A stock agent gives neither.
  package let hostKey: String
  package let laptopDigest: String

  package init(keyID: String, assertion: Assertion, hostKey: String, laptopDigest: String) {
    self.keyID = keyID
    self.assertion = assertion
    self.hostKey = hostKey
    self.laptopDigest = laptopDigest
  }
}

/// A key on the user's own computer, as a server holds it to its request.
package struct ForwardedKey {
  private static let node = KeyNode(path: "ssh", product: "", plugID: "ssh")

  package let keys: [KeyRecord]
  /// The PAM service or the rule, for the laptop to show.
  private let service: String
  /// At an enrolment, a host key that root is about to accept as this server's.
  package var newHostKey: String?

  package init(among keys: [KeyRecord], for service: String) {
    self.keys = keys
    self.service = service
  }

  /// Nil where the request is for a key at this machine.
  package init?(in keyring: Keyring, isOverSSH: Bool, for service: String) {
    guard !keyring.remoteKeys.isEmpty, isOverSSH || keyring.keys.isEmpty else { return nil }
    self.init(among: keyring.remoteKeys, for: service)
  }

  /// Has an asker get the session's request signed through `agent`.
  package func approve(in session: Session, over agent: Descriptor?, _ sandbox: any Sandbox) throws
    -> Proof
  {
    try session.approve(among: keys) { question, cost in
      try answer(to: question, in: session) { claims in
        try SandboxedAsker(in: sandbox, for: session.caller, handing: agent)
          .remoteAnswer(to: question, claims, hasAgent: agent != nil, cost)
      }
    }
  }

  /// The envelope is made here, from this server's own claims and the kind of key, so a signature
  /// over any other does not verify.
  package func answer(
    to question: Question, in session: Session, asking ask: (ServerClaims) throws -> RemoteAnswer
  ) throws -> Answer {
    let offered = keys.filter(\.credential.isForKeyGate).map { ($0.credential.id, $0.policy) }
    let claims = ServerClaims(
      service: service, account: session.store.locations.account?.name ?? "",
      command: question.challenge.command, policy: question.challenge.policy,
      credentials: try ServerClaims.digest(of: offered))
    let remote = try ask(claims)
    guard let key = keys.first(where: { $0.id == remote.keyID }) else {
      throw KeyGateError.invalidAssertion
    }
    let strength = max(question.challenge.policy, key.policy)
    var answer = Answer(
      keyID: key.id, assertion: remote.assertion, strength: strength, node: Self.node)
    guard key.credential.isForKeyGate else {
      guard strength < .fingerprint else { throw KeyGateError.agentHasNoFingerprint }
      answer.envelope = .sshsig
      return answer
    }
    guard try remote.hostKey == newHostKey || HostKeys.include(remote.hostKey) else {
      throw KeyGateError.otherHost(remote.hostKey)
    }
    answer.envelope = .onServer(
      claims: claims, hostKey: remote.hostKey, laptopDigest: remote.laptopDigest)
    return answer
  }
}

extension ServerClaims {
  /// It is signed, since a signature does not say whether a PIN or a fingerprint was asked for.
  package static func digest(of credentials: [(id: Data, policy: Policy)]) throws -> String {
    try sha256(Data(credentials.map { "\($0.base64EncodedString()) \($1)\n" }.joined().utf8))
  }
}

extension Credential {
  /// Whether `keygate ssh` signs with it. An ssh-agent signs with any other remote key.
  package var isForKeyGate: Bool { relyingParty == Self.remoteRelyingParty }
}

extension KeyGateError {
  package static let agentHasNoFingerprint = Self(
    .policyUnsupported, "An ssh-agent cannot be held to the policy fingerprint.",
    hint: "Use the policy verify, or connect with `keygate ssh`.")

  fileprivate static func otherHost(_ hostKey: String) -> Self {
    Self(
      .invalidAssertion, "The approval is for another server, whose host key is \(hostKey.quoted).",
      hint: "If that is this server's own key, root can add that text to \(HostKeys.listPath).")
  }
}
