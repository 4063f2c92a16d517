import FoundationEssentials
import KeyGateAgent
import KeyGateKeys
import KeyGateOS
import KeyGateProof
import KeyGateStore
import KeyGateVault

// Requests for which an earlier approval can stand. One that had to wait for its turn looks again,
// since the request before it may have opened a window or a lease.
extension ContextCall {
  /// By a grace window or a lease, or else by the key.
  func authorize(_ action: Action, fileDigest: Data? = nil, allowsGrace: Bool) throws
    -> Authorization
  {
    guard action.releasedSecrets.isEmpty else {
      return try release(action, fileDigest: fileDigest, allowsLease: allowsGrace)
    }
    let caller = try caller()
    func byWindow() throws -> Authorization? {
      guard allowsGrace else { return nil }
      let permit = try engine.grace.admit(caller.request(for: action), loggingTo: engine.log)
      return permit.map { Authorization(remembered: $0) }
    }
    if let authorization = try byWindow() { return authorization }
    let session = try KeySession.begin(action, for: caller, on: engine)
    // The window opens before the next request gets its turn.
    defer { withExtendedLifetime(session) {} }
    if session.hasWaited, let authorization = try byWindow() { return authorization }
    if everyday != nil { session.explain(EverydayLeasing.Gap.isGuard.text) }
    let approval = try session.approve().approval
    // Where no window can be opened, the next command simply asks again.
    if engine.settings.grace > .zero { try? openWindow(after: approval, length: nil) }
    try cancellation.check()
    return Authorization(approval)
  }

  /// The secrets that `action` names: by a lease, or else by the key. Age identities go to the
  /// agent, to serve this process and all that it starts.
  /// - Parameters:
  ///   - action: What is shown and signed.
  ///   - fileDigest: The SHA-256 of what its `.env` files set.
  ///   - allowsLease: Whether a lease may stand in for the key.
  ///   - take: Takes the values from what the key opened, in place of the usual selection.
  func release(
    _ action: Action, fileDigest: Data? = nil, allowsLease: Bool,
    taking take: ((OpenedSecrets) throws -> [String: SecretBytes])? = nil
  ) throws -> Authorization {
    let caller = try caller()
    let selection = SecretSelection(action)
    var use = LeaseUse(caller.request(for: action))
    use.fileDigest = fileDigest
    use.isGuard = context.host.isGuard || !allowsLease
    if allowsLease, let authorization = try byLease(use) { return authorization }

    let keeper = selection.includesAgeFiles ? try startedAgent() : nil
    let session = try secrets.begin(action, for: caller)
    // Leases open before the next request gets its turn.
    defer { withExtendedLifetime((keeper, session)) {} }
    if allowsLease, session.hasWaited, let authorization = try byLease(use) { return authorization }

    let plan = everyday?.plan(for: use)
    if let plan { session.explain(plan.text) }
    let opened = try secrets.open(for: selection, in: session)
    if let plan { try everyday?.carryOut(plan, with: opened, telling: caller.interaction) }
    let values = try take?(opened) ?? opened.values(for: selection)
    if selection.includesAgeFiles {
      try keeper?.agent.keep(
        ageIdentities: opened.ageIdentities,
        under: engine.grace.ticketForThisCommand(after: opened.approval))
    } else if !use.isGuard, let vault = opened.vault, case let waiting = session.waitingProcesses,
      !waiting.isEmpty
    {
      agent?.share(
        LeasedValues(values, vault: vault.stamp), to: use, after: opened.approval, with: waiting)
    }
    return Authorization(opened.approval, secrets: values)
  }

  /// The leases that this call may use.
  func servingLeases() throws -> [Remembered.Lease] {
    let policy = try caller().policy
    return agent?.remembered().leases.filter { $0.servesThisProcess && $0.strength >= policy } ?? []
  }

  /// Nil where the key would be needed.
  func byLease(_ action: Action) throws -> Authorization? {
    try byLease(LeaseUse(caller().request(for: action)))
  }

  /// A lease knows which of its secrets the vault lacks, so finding that out takes no touch.
  private func byLease(_ use: LeaseUse) throws -> Authorization? {
    guard let agent, let leased = agent.leasedSecrets(for: use) else { return nil }
    if let missing = SecretSelection(use.action).unmet(by: leased.secrets.keys) {
      let known = agent.remembered().leases.filter(\.servesThisProcess).flatMap(\.secrets)
      throw KeyGateError.noSecret(missing, among: known)
    }
    return Authorization(remembered: leased.permit, secrets: leased.secrets)
  }

  /// Leases what a tool is being given to that tool, which is about to ask for it again. Returns
  /// false if there is no tool or no agent, and the key is then asked each time.
  @discardableResult
  func leaseToTool(
    _ values: [String: SecretBytes], complete: [SecretPattern], from opened: OpenedSecrets,
    for length: Duration
  ) -> Bool {
    guard let tool = context.host.tool, let agent, let vault = opened.vault else { return false }
    do {
      let ticket = try engine.grace.ticket(after: opened.approval, length: length, forProgram: tool)
      try agent.keep(LeasedValues(values, complete: complete, vault: vault.stamp), under: ticket)
      return true
    } catch { return false }
  }

  /// Opens a window, and has the agent end it if the person leaves.
  func openWindow(after approval: Approval, length: Duration?) throws {
    try cancellation.check()
    let connection = try? agent?.start()
    defer { withExtendedLifetime(connection) {} }
    try engine.grace.open(
      after: approval, length: length, for: requester, watchedBy: connection?.peer)
  }
}
