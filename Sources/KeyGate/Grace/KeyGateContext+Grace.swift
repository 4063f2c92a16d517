import KeyGateAgent
import KeyGateKeys
import KeyGateOS
import KeyGateProof
import KeyGateStore

/// The result of ``KeyGateContext/unlock(graceWindow:)``.
public struct Unlock: Sendable {
  public let approval: Approval
  /// The length of the grace window that was opened, if one was.
  public internal(set) var graceWindow: Duration?
  /// Why the `grace` setting opened no window, if it failed to.
  public internal(set) var graceObstacle: KeyGateError?
  /// The names of the secrets that were leased, sorted.
  public internal(set) var leasedSecrets: [String] = []
  /// The wrapped programs whose guards the window can switch off.
  public internal(set) var guardsOff: [String] = []
}

extension KeyGateContext {
  /// Asks for approval and opens a grace window, as `keygate unlock` does. The window serves this
  /// process's terminal. With no terminal, it serves this process and all its descendants.
  /// - Parameter length: Up to 12 hours. Nil takes it from the `grace` setting.
  @discardableResult
  public func unlock(graceWindow length: Duration? = nil) async throws(KeyGateError) -> Unlock {
    try await perform { call in
      let engine = call.engine
      let wanted = length ?? engine.settings.grace
      guard Settings.graceRange.contains(wanted) else {
        throw KeyGateError(
          .usage, "The grace window is out of range.",
          hint: "Use \(Settings.graceRange.expectation).")
      }
      if length != nil, wanted > .zero { try engine.grace.checkIsPossible(for: call.requester) }
      let session = try KeySession.begin(.unlock, for: call.caller(), on: engine)
      // The window opens before the next request gets its turn.
      defer { withExtendedLifetime(session) {} }
      let guards = call.announceGuardsOff(in: session, for: wanted, withSecrets: false)
      var unlock = Unlock(approval: try session.approve().approval)
      guard wanted > .zero else { return unlock }
      try call.cancellation.check()
      do {
        try call.openWindow(after: unlock.approval, length: length)
        unlock.graceWindow = wanted
        unlock.guardsOff = guards
      } catch  where length == nil {
        unlock.graceObstacle = KeyGateError(error)
      }
      return unlock
    }
  }

  /// The grace window that covers this process, if there is one.
  public func graceWindow() async throws(KeyGateError) -> GraceWindow? {
    try await perform { $0.engine.grace.window() }
  }

  /// The leases and PINs that the agent holds, as `keygate status` lists them.
  public func remembered() async throws(KeyGateError) -> Remembered {
    try await perform { $0.agent?.remembered() ?? Remembered() }
  }

  /// Ends every grace window and lease and forgets every PIN, as `keygate lock` does. Broken
  /// settings keep none.
  public func lock() async throws(KeyGateError) {
    try await perform(needsSettings: false) { call in
      call.agent?.forgetEverything()
      try call.engine.grace.endAll()
    }
  }
}

extension ContextCall {
  /// Has the prompt name the wrapped programs that a window lets run unasked, and returns them. One
  /// that gets secrets needs a lease too.
  func announceGuardsOff(in session: KeySession, for length: Duration, withSecrets: Bool)
    -> [String]
  {
    guard length > .zero else { return [] }
    let all = ((try? wrappers.list()) ?? []).map(\.wrapper)
    let names = all.filter { !$0.isFresh && (!$0.namesSecrets || ($0.hasGuard && withSecrets)) }
      .map(\.name).sorted()
    guard !names.isEmpty else { return [] }
    let list = names.joined(separator: ", ").shortened(to: 1000)
    session.explain("For \(length.shortText), this switches off the guards on \(list)")
    return names
  }
}
