import Glibc
import KeyGateAgent
import KeyGateKeys
import KeyGateOS
import KeyGateProcess
import KeyGateStore

extension AgentConnection {
  /// Secrets, and the ticket under which they are given.
  private typealias Found = (ticket: GraceTicket, secrets: [String: SecretBytes])

  /// All of the secrets or none, and only once the use is in the log.
  func read(_ use: LeaseUse, _ engine: Engine) throws {
    let held = currentHoldings()
    guard let (ticket, secrets) = sharedAnswer(to: use) ?? leased(for: use, in: held, engine) else {
      return try channel.send(AgentReply.nothing)
    }
    try log(use, under: ticket, engine)
    try channel.send(
      AgentReply.secrets(ticket, names: Array(secrets.keys)), secrets: Array(secrets.values))
  }

  func describeEveryday() throws {
    guard let everyday = currentHoldings().everyday else {
      return try channel.send(AgentReply.nothing)
    }
    let description = EverydayState(
      strength: everyday.lease.ticket.strength, isTooLarge: everyday.isTooLarge,
      acceptedFiles: everyday.acceptedFiles)
    try channel.send(AgentReply.everyday(description))
  }

  /// It keeps its ticket. A lease from any other state of the vault has missed a change, and ends.
  func renewEveryday(from stamp: [Int], _ names: EverydayNames, values: [SecretBytes]) throws {
    try state.holdings.withLock { holdings in
      guard let old = holdings.everyday.take(), old.lease.vault == stamp else { return }
      holdings.everyday = try EverydayLease(
        old.lease.ticket, names, values: values, acceptedFiles: old.acceptedFiles)
    }
  }

  /// The holdings, without any lease whose values the vault may no longer have.
  func currentHoldings() -> Holdings {
    let vault = (try? state.locations.vault.open()?.status()).map(fileStamp)
    return state.holdings.withLock { holdings in
      holdings.dropLeases(notFrom: vault)
      return holdings
    }
  }

  private func sharedAnswer(to use: LeaseUse) -> Found? {
    guard let peer = ProcessIdentity(of: channel.peer),
      let lease = state.holdings.withLock({ $0.takeAnswer(to: use, for: peer) })
    else { return nil }
    return (lease.ticket, lease.heldSecrets(matching: .descendants(of: "")))
  }

  /// Each secret comes from the first lease that can tell what the vault has of it.
  private func leased(for use: LeaseUse, in held: Holdings, _ engine: Engine) -> Found? {
    let own = held.leases.filter {
      use.action.fitsWindow && $0.ticket.serves(channel.peer, policy: use.policy)
    }
    let everyday = held.everyday.flatMap { $0.serves(use) ? $0 : nil }
    let covered = EverydaySecrets(engine.settings)
    func find(_ text: String) -> Found? {
      if text == SecretPattern.ageFiles {
        guard use.action.fitsWindow else { return nil }
        return ageIdentities(for: use.policy).first.map { ($0.ticket, [:]) }
      }
      let pattern = SecretPattern(text)
      for lease in own {
        if let secrets = lease.secrets(matching: pattern) { return (lease.ticket, secrets) }
      }
      guard let everyday,
        let secrets = everyday.secrets(matching: pattern, among: covered)
      else { return nil }
      return (everyday.lease.ticket, secrets)
    }
    let found = use.action.releasedSecrets.compactMap(find)
    guard let first = found.first, found.count == use.action.releasedSecrets.count else {
      return nil
    }
    return (first.ticket, Dictionary(found.flatMap(\.secrets)) { first, _ in first })
  }
}
