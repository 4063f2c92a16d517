import Glibc
import KeyGateAgent
import KeyGateKeys
import KeyGateOS
import KeyGateOpenSSH
import KeyGateProcess
import KeyGateProof
import KeyGateStore
import KeyGateWire

/// Answers one client. Whatever it holds is checked anew for each request.
struct AgentConnection {
  let channel: Channel
  let state: AgentState

  /// Returns when the client leaves, or sends what is no request.
  func serve() {
    while let request = try? channel.receive(AgentRequest.self, by: nil) {
      let engine = state.engine()
      state.dropEnded(in: engine)
      do { try answer(request.message, with: request.secrets, engine) } catch {
        try? channel.send(AgentReply(error))
      }
    }
  }

  private func answer(_ request: AgentRequest, with secrets: [SecretBytes], _ engine: Engine) throws
  {
    switch request {
    case .hello: break
    case .keepLease(let ticket, let names):
      let lease = try HeldLease(ticket, names, values: secrets)
      try state.holdings.withLock { try $0.add(lease) }
    case .keepEveryday(let ticket, let names):
      let lease = try EverydayLease(ticket, names, values: secrets, acceptedFiles: [])
      state.holdings.withLock { $0.everyday = lease }
    case .renewEveryday(let stamp, let names):
      try renewEveryday(from: stamp, names, values: secrets)
    case .acceptFiles(let digest):
      state.holdings.withLock { $0.everyday?.accept(filesWithDigest: digest) }
    case .describeEveryday: return try describeEveryday()
    case .share(let ticket, let names, let use, let processes):
      let answer = SharedAnswer(
        use: use, lease: try HeldLease(ticket, names, values: secrets),
        waiting: processes.compactMap(ProcessIdentity.init(of:)))
      state.holdings.withLock { $0.add(answer) }
    case .read(let use): return try read(use, engine)
    case .vaultChanged(let old, let new, let names):
      state.holdings.withLock { $0.followVault(from: old, to: new, dropping: Set(names)) }
    case .keepAgeIdentity(let ticket):
      let held = HeldAgeIdentities(
        ticket: ticket, identities: [.enrolledKey: try LockedBytes(keeping: secrets)])
      try state.holdings.withLock { try $0.add(held) }
    case .addAgeIdentity(let label, let policy):
      add(try LockedBytes(keeping: secrets), as: label, policy: policy)
    case .unwrap(let candidates, let label, let use):
      return try unwrap(candidates, with: label, for: use, engine)
    case .noteLogin(let secret):
      let login = GivenLogin(secret: secret, digest: try only(secrets))
      state.holdings.withLock { $0.add(login) }
    case .checkLogin(let secret):
      let digest = try only(secrets)[0]
      let wasGiven = state.holdings.withLock { $0.wasGiven(digest, from: secret) }
      return try channel.send(wasGiven ? AgentReply.done : .nothing)
    case .keepPIN(let ticket, let node, let credential):
      // A credential that PAM may accept, as an imported one, must always have its PIN typed.
      let isOwn = credential.relyingParty == Credential.userRelyingParty
      guard isOwn || credential.isForSSH, secrets.count == 1 else {
        return try channel.send(AgentReply.nothing)
      }
      let held = HeldPIN(ticket: ticket, node: node, pin: try LockedBytes(keeping: secrets))
      state.holdings.withLock { $0.pins = $0.pins.filter { $0.node != node } + [held] }
    case .holdsPIN(let node):
      let isHeld = state.holdings.withLock { $0.pins.contains { $0.node == node } }
      return try channel.send(isHeld ? AgentReply.done : .nothing)
    case .sign(let signing): return try sign(signing, engine)
    case .forgetPINs: state.holdings.withLock { $0.pins = [] }
    case .forgetEverything: state.holdings.withLock { $0 = Holdings() }
    case .list: return try channel.send(AgentReply.holds(list(engine)))
    }
    try channel.send(AgentReply.done)
  }

  func log(_ use: LeaseUse, under ticket: GraceTicket, _ engine: Engine) throws {
    let keyName = try engine.keys.load().keys.first { $0.id == ticket.key }?.name
    try engine.log.record(.lease, key: keyName, request: use.request(from: channel.peer))
  }

  private func only(_ secrets: [SecretBytes]) throws -> LockedBytes {
    guard secrets.count == 1 else { throw SystemError(EPROTO) }
    return try LockedBytes(keeping: secrets)
  }

  private func list(_ engine: Engine) -> [HeldItem] {
    let held = currentHoldings()
    var items: [HeldItem] = []
    func addLease(
      of names: some Collection<String>, complete: [SecretPattern] = [], in window: GraceWindow?,
      servesPeer: Bool, isEveryday: Bool = false
    ) {
      guard let window else { return }
      items.append(
        .lease(
          names: names.sorted(), complete: complete.map(\.text), seconds: window.timeLeft.seconds,
          keyName: window.keyName, policy: window.strength, servesPeer: servesPeer,
          isEveryday: isEveryday))
    }
    if let everyday = held.everyday, !everyday.isTooLarge {
      addLease(
        of: everyday.lease.names, complete: everyday.complete, in: everyday.window(in: engine),
        servesPeer: true,
        isEveryday: true)
    }
    for lease in held.leases + held.sharedAnswers.map(\.lease) {
      addLease(
        of: lease.names, complete: lease.complete, in: engine.grace.window(of: lease.ticket),
        servesPeer: lease.ticket.serves(channel.peer, policy: .touch))
    }
    for ticket in held.ageIdentities.map(\.ticket) {
      addLease(
        of: [SecretPattern.ageFiles], in: engine.grace.window(of: ticket),
        servesPeer: ticket.serves(channel.peer, policy: .touch))
    }
    for window in held.pins.compactMap({ $0.window(in: engine) }) {
      items.append(.pin(seconds: window.timeLeft.seconds, keyName: window.keyName))
    }
    if let name = state.watchedKeyName.withLock({ $0 }) { items.append(.watchedKey(name: name)) }
    return items
  }
}
