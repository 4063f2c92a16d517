import KeyGateOS
import KeyGateProof
import KeyGateStore

extension AgentClient {
  private static let leaseSizeLimit = 4 << 20

  /// Hands over the values of a lease, which came from the vault with this stamp.
  package func keep(
    _ secrets: [String: SecretBytes], complete: [SecretPattern], under ticket: GraceTicket,
    vault stamp: [Int]
  )
    throws
  {
    guard secrets.values.map(\.count).reduce(0, +) <= Self.leaseSizeLimit else {
      throw KeyGateError(
        .limitExceeded, "These secrets are over a lease's limit of 4 MiB.",
        hint: "Lease fewer of them.")
    }
    let request = AgentRequest.keepLease(
      ticket, names: Array(secrets.keys), complete: complete.map(\.text), vault: stamp)
    try ask(request, secrets: Array(secrets.values), over: start())
  }

  /// Nil unless leases cover every secret of `request`. The agent logs the use.
  package func leasedSecrets(for request: Request) -> (
    permit: Permit, secrets: [String: SecretBytes]
  )? {
    guard let reply = ask(.read(LeaseUse(request))),
      case .secrets(let ticket, let names) = reply.message,
      reply.secrets.count == names.count,
      let permit = engine.grace.permit(byLease: ticket, policy: request.policy)
    else { return nil }
    return (permit, Dictionary(zip(names, reply.secrets)) { first, _ in first })
  }

  /// Lets leases keep their other secrets. Without this word, any change to the vault ends them.
  package func noteVaultChange(from old: [Int], to new: [Int], names: [String]) {
    _ = ask(.vaultChanged(from: old, to: new, names: names))
  }
}
