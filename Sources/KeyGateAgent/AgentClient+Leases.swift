import FoundationEssentials
import Glibc
import KeyGateOS
import KeyGateProof
import KeyGateStore

/// Values from one state of the vault, for the agent to hold.
package struct LeasedValues {
  package static let sizeLimit = 4 << 20
  private static let countLimit = 100_000

  let names: LeasedNames
  let values: [SecretBytes]

  /// They are every match in the vault of the patterns in `complete`.
  package init(_ secrets: [String: SecretBytes], complete: [SecretPattern] = [], vault: [Int]) {
    names = LeasedNames(names: Array(secrets.keys), complete: complete.map(\.text), vault: vault)
    values = Array(secrets.values)
  }

  /// `others` are further names that go with them.
  func fitsAgent(beside others: [String] = []) -> Bool {
    let nameSize = (names.names + others).reduce(0) { $0 + $1.utf8.count }
    return values.reduce(0) { $0 + $1.count } <= Self.sizeLimit && nameSize <= Self.sizeLimit
      && values.count + others.count <= Self.countLimit
  }
}

extension AgentClient {
  /// How long a request that waited for the same answer has to fetch it.
  private static let sharingTime = Duration.seconds(60)

  package func keep(_ leased: LeasedValues, under ticket: GraceTicket) throws {
    guard leased.fitsAgent() else {
      throw KeyGateError(
        .limitExceeded, "These secrets are over a lease's limit of 4 MiB.",
        hint: "Lease fewer of them.")
    }
    try ask(.keepLease(ticket, leased.names), secrets: leased.values, over: start())
  }

  /// Best effort: without it, each of the requests that wait takes a touch of its own.
  package func share(
    _ answer: LeasedValues, to use: LeaseUse, after approval: Approval, with waiting: [pid_t]
  ) {
    guard answer.fitsAgent(),
      let ticket = try? engine.grace.ticket(after: approval, length: Self.sharingTime, for: nil)
    else { return }
    let request = AgentRequest.share(ticket, answer.names, answering: use, with: waiting)
    _ = try? ask(request, secrets: answer.values, over: start())
  }

  /// Nil unless leases can tell what the vault has of each secret of `use`. The agent logs the use.
  package func leasedSecrets(for use: LeaseUse) -> (permit: Permit, secrets: [String: SecretBytes])?
  {
    guard let reply = ask(.read(use)), case .secrets(let ticket, let names) = reply.message,
      reply.secrets.count == names.count,
      let permit = engine.grace.permit(byLease: ticket, policy: use.policy)
    else { return nil }
    return (permit, Dictionary(zip(names, reply.secrets)) { first, _ in first })
  }

  /// Lets leases keep their other secrets. Without this word, any change to the vault ends them.
  package func noteVaultChange(from old: [Int], to new: [Int], names: [String]) {
    _ = ask(.vaultChanged(from: old, to: new, names: names))
  }
}
