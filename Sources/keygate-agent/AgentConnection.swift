import Glibc
import KeyGateAgent
import KeyGateKeys
import KeyGateOS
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
    case .keepLease(let ticket, let names, let complete, let vault):
      let lease = try HeldLease(
        ticket, names: names, values: secrets, complete: complete.map(SecretPattern.init),
        vault: vault)
      try state.holdings.withLock { try $0.add(lease) }
    case .read(let use): return try read(use, engine)
    case .vaultChanged(let old, let new, let names):
      state.holdings.withLock { $0.followVault(from: old, to: new, dropping: Set(names)) }
    case .keepAgeIdentity(let ticket):
      let held = HeldAgeIdentities(ticket: ticket, identities: [.enrolledKey: try only(secrets)])
      try state.holdings.withLock { try $0.add(held) }
    case .addAgeIdentity(let label, let policy): add(try only(secrets), as: label, policy: policy)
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
      guard credential.relyingParty == Credential.userRelyingParty, secrets.count == 1 else {
        return try channel.send(AgentReply.nothing)
      }
      let held = HeldPIN(
        ticket: ticket, node: node, credential: credential, pin: try LockedBytes(keeping: secrets))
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

  /// All of the secrets or none, and only once the use is in the log.
  private func read(_ use: LeaseUse, _ engine: Engine) throws {
    let serving = currentLeases().filter { $0.ticket.serves(channel.peer, policy: use.policy) }
    var found: [String: SecretBytes] = [:]
    var tickets: [GraceTicket] = []
    for text in use.action.releasedSecrets {
      if text == SecretPattern.ageFiles, let held = ageIdentities(for: use.policy).first {
        tickets.append(held.ticket)
        continue
      }
      let answers = serving.lazy.compactMap { lease in
        lease.secrets(matching: SecretPattern(text)).map { (lease.ticket, $0) }
      }
      guard let (ticket, secrets) = answers.first else {
        return try channel.send(AgentReply.nothing)
      }
      tickets.append(ticket)
      for (name, value) in secrets { found[name] = value }
    }
    guard use.action.mayBeRemembered, let ticket = tickets.first else {
      return try channel.send(AgentReply.nothing)
    }
    try log(use, under: ticket, engine)
    try channel.send(
      AgentReply.secrets(ticket, names: Array(found.keys)), secrets: Array(found.values))
  }

  func log(_ use: LeaseUse, under ticket: GraceTicket, _ engine: Engine) throws {
    let keyName = try engine.keys.load().keys.first { $0.id == ticket.key }?.name
    try engine.log.record(.lease, key: keyName, request: use.request(from: channel.peer))
  }

  private func only(_ secrets: [SecretBytes]) throws -> LockedBytes {
    guard secrets.count == 1 else { throw SystemError(EPROTO) }
    return try LockedBytes(keeping: secrets)
  }

  /// The leases whose values the vault still has.
  private func currentLeases() -> [HeldLease] {
    let vault = (try? state.locations.vault.open()?.status()).map(fileStamp)
    return state.holdings.withLock { holdings in
      holdings.dropLeases(notFrom: vault)
      return holdings.leases
    }
  }

  private func list(_ engine: Engine) -> [HeldItem] {
    var items: [HeldItem] = []
    func addLease(of names: [String], complete: [SecretPattern], under ticket: GraceTicket) {
      guard let window = engine.grace.window(of: ticket) else { return }
      items.append(
        .lease(
          names: names, complete: complete.map(\.text), seconds: window.timeLeft.seconds,
          keyName: window.keyName,
          policy: window.strength, servesPeer: ticket.serves(channel.peer, policy: .touch)))
    }
    for lease in currentLeases() {
      addLease(of: lease.names.sorted(), complete: lease.complete, under: lease.ticket)
    }
    for held in state.holdings.withLock({ $0.ageIdentities }) {
      addLease(of: [SecretPattern.ageFiles], complete: [], under: held.ticket)
    }
    for window in state.holdings.withLock({ $0.pins }).compactMap({ $0.window(in: engine) }) {
      items.append(.pin(seconds: window.timeLeft.seconds, keyName: window.keyName))
    }
    if let name = state.watchedKeyName.withLock({ $0 }) { items.append(.watchedKey(name: name)) }
    return items
  }
}
