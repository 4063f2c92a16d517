import FoundationEssentials
import KeyGateOS
import KeyGateStore

// The lease of the `lease` setting, which serves every program of the user.
extension AgentClient {
  /// Nil while there is none.
  package var everydayState: EverydayState? {
    guard case .everyday(let state) = ask(.describeEveryday)?.message else { return nil }
    return state
  }

  /// `leftOut` are the vault's other names. Secrets that do not fit leave a lease that says so.
  package func keep(everyday leased: LeasedValues, leftOut: [String], after approval: Approval)
    throws
  {
    let ticket = try engine.grace.ticket(after: approval, length: engine.settings.lease, for: nil)
    let (names, values) = message(for: leased, leftOut: leftOut)
    try ask(.keepEveryday(ticket, names), secrets: values, over: start())
  }

  /// Best effort: without it, the change of the vault ends the lease.
  package func renew(everyday leased: LeasedValues, leftOut: [String], from stamp: [Int]) {
    let (names, values) = message(for: leased, leftOut: leftOut)
    _ = ask(.renewEveryday(from: stamp, names), secrets: values)
  }

  /// Best effort: without it, the person is warned of the same files again.
  package func acceptFiles(withDigest digest: Data) { _ = ask(.acceptFiles(digest)) }

  private func message(for leased: LeasedValues, leftOut: [String]) -> (
    EverydayNames, [SecretBytes]
  ) {
    let fits = leased.fitsAgent(beside: leftOut)
    let sent = fits ? leased : LeasedValues([:], vault: leased.names.vault)
    let names = EverydayNames(
      patterns: engine.settings.leaseSecrets, leased: sent.names, leftOut: fits ? leftOut : nil)
    return (names, sent.values)
  }
}
