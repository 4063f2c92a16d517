import KeyGateEngine
import KeyGateModel

/// The result of ``KeyGateContext/unlock(graceWindow:)``.
public struct Unlock: Sendable {
  public let approval: Approval
  /// The length of the grace window that was opened, if one was.
  public internal(set) var graceWindow: Duration?
  /// Why the `grace` setting opened no window, if it failed to.
  public internal(set) var graceObstacle: KeyGateError?
}

extension KeyGateContext {
  /// Asks for approval and opens a grace window, as `keygate unlock` does. The window serves this
  /// process's terminal. With no terminal, it serves this process and its children.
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
      var unlock = Unlock(approval: try Session.approve(.unlock, for: call.caller(), on: engine))
      guard wanted > .zero else { return unlock }
      try call.cancellation.check()
      do {
        try engine.grace.open(after: unlock.approval, length: length, for: call.requester)
        unlock.graceWindow = wanted
      } catch  where length == nil {
        unlock.graceObstacle = KeyGateError(error)
      }
      return unlock
    }
  }

  /// The grace window that covers this process, if there is one.
  public func graceWindow() async throws(KeyGateError) -> GraceWindow? {
    try await perform { $0.engine.grace.window(for: $0.requester) }
  }

  /// Ends every grace window, as `keygate lock` does. Broken settings keep none open.
  public func lock() async throws(KeyGateError) {
    try await perform(needsSettings: false) { try $0.engine.grace.endAll() }
  }
}
