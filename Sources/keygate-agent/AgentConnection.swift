import Glibc
import KeyGateAgent
import KeyGateEngine
import KeyGateModel
import KeyGateOS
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
    case .keepLease(let ticket, let names, let vault):
      let lease = try HeldLease(ticket, names: names, values: secrets, vault: vault)
      try state.holdings.withLock { try $0.add(lease) }
    case .read(let use): return try read(use, engine)
    case .vaultChanged(let old, let new, let names):
      state.holdings.withLock { $0.followVault(from: old, to: new, dropping: Set(names)) }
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
    let sources = use.secrets.compactMap { name in serving.first { $0.names.contains(name) } }
    guard sources.count == use.secrets.count, let ticket = sources.first?.ticket else {
      return try channel.send(AgentReply.nothing)
    }
    let keyName = try engine.keys.load().keys.first { $0.id == ticket.key }?.name
    try engine.log.record(.lease, key: keyName, request: use.request(from: channel.peer))
    let values = zip(sources, use.secrets).compactMap { $0.value(of: $1) }
    try channel.send(AgentReply.secrets(ticket), secrets: values)
  }

  /// The leases whose values the vault still has.
  private func currentLeases() -> [HeldLease] {
    let vault = try? state.locations.vault.open()?.status().stamp
    return state.holdings.withLock { holdings in
      holdings.dropLeases(notFrom: vault)
      return holdings.leases
    }
  }

  private func list(_ engine: Engine) -> [HeldItem] {
    var items: [HeldItem] = []
    for lease in currentLeases() {
      guard let window = engine.grace.window(of: lease.ticket) else { continue }
      items.append(
        .lease(
          names: lease.names.sorted(), seconds: window.timeLeft.seconds, keyName: window.keyName,
          policy: window.strength, servesPeer: lease.ticket.serves(channel.peer, policy: .touch)))
    }
    for window in state.holdings.withLock({ $0.pins }).compactMap({ $0.window(in: engine) }) {
      items.append(.pin(seconds: window.timeLeft.seconds, keyName: window.keyName))
    }
    if let name = state.watchedKeyName.withLock({ $0 }) { items.append(.watchedKey(name: name)) }
    return items
  }
}
