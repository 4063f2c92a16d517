import KeyGateKeys
import KeyGateProof
import KeyGateStore
import KeyGateVault

// Requests for which an earlier approval can stand. One that had to wait for its turn looks again,
// since the request before it may have opened a window or a lease.
extension ContextCall {
  /// By a grace window or a lease, or else by the key.
  func authorize(_ action: Action, allowsGrace: Bool) throws -> Authorization {
    guard action.releasedSecrets.isEmpty else {
      return try release(action, allowsLease: allowsGrace)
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
    let approval = try session.approve().approval
    // Where no window can be opened, the next command simply asks again.
    if engine.settings.grace > .zero { try? openWindow(after: approval, length: nil) }
    try cancellation.check()
    return Authorization(approval)
  }

  /// The secrets that `action` names: by a lease, or else by the key. An age identity goes to the
  /// agent, to serve this process and all that it starts.
  /// - Parameters:
  ///   - action: What is shown and signed.
  ///   - allowsLease: Whether a lease may stand in for the key.
  ///   - byKey: Asks the key, in place of the usual release.
  func release(
    _ action: Action, allowsLease: Bool,
    byKey: ((KeySession) throws -> ReleasedSecrets)? = nil
  ) throws -> Authorization {
    let caller = try caller()
    let selection = SecretSelection(action)
    func byLease() -> Authorization? {
      guard allowsLease, let leased = agent?.leasedSecrets(for: caller.request(for: action)),
        selection.isMet(by: leased.secrets.keys)
      else { return nil }
      return Authorization(remembered: leased.permit, secrets: leased.secrets)
    }
    if let authorization = byLease() { return authorization }
    let keeper = selection.includesAgeFiles ? try startedAgent() : nil
    let session = try secrets.begin(action, for: caller)
    defer { withExtendedLifetime((keeper, session)) {} }
    if session.hasWaited, let authorization = byLease() { return authorization }
    let released = try byKey?(session) ?? secrets.release(selection, in: session)
    if let identity = released.ageIdentity {
      try keeper?.agent.keep(
        ageIdentity: identity, under: engine.grace.ticketForThisCommand(after: released.approval))
    }
    return Authorization(released.approval, secrets: released.values)
  }

  /// Leases what a tool is being given to that tool, which is about to ask for it again. Returns
  /// false if there is no tool or no agent, and the key is then asked each time.
  @discardableResult
  func leaseToTool(_ released: ReleasedSecrets, for length: Duration) -> Bool {
    guard let tool = context.host.tool, let agent, !released.values.isEmpty else { return false }
    do {
      let ticket = try engine.grace.ticket(
        after: released.approval, length: length, forProgram: tool)
      try agent.keep(
        released.values, complete: released.completePatterns, under: ticket, vault: released.stamp)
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
