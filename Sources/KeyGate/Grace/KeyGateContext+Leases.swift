import KeyGateAgent
import KeyGateEngine
import KeyGateModel
import KeyGateOS
import KeyGateVault

extension KeyGateContext {
  /// Opens a grace window in which the chosen secrets, too, are read with no touch. The agent keeps
  /// their values in memory, so `keygate` must be installed and on PATH.
  /// - Parameters:
  ///   - secrets: Names of secrets.
  ///   - prefixes: Each, such as `dev/`, stands for the secrets that are directly under it now.
  ///   - length: From 1 second to 12 hours.
  @discardableResult
  public func lease(secrets: [String] = [], prefixes: [String] = [], for length: Duration)
    async throws(KeyGateError) -> Unlock
  {
    try await perform { call in
      let selection = try SecretSelection(names: secrets, prefixes: prefixes)
      let lengths = Duration.seconds(1)...Settings.graceRange.upperBound
      guard lengths.contains(length), !selection.patterns.isEmpty else {
        throw KeyGateError(
          .usage, "A lease needs secrets and a length.", hint: "Use \(lengths.expectation).")
      }
      guard let agent = call.agent else {
        throw KeyGateError(
          .usage, "This context has no agent to hold a lease.",
          hint: "Use `KeyGateContext()`, for the current user's own files.")
      }
      try call.engine.grace.checkIsPossible(for: call.requester)
      // An agent that cannot start must cost no touch.
      let connection = try agent.start()
      let action = Action.lease(patterns: selection.patterns, length: length)
      let session = try call.secrets.begin(action, for: call.caller())
      defer { withExtendedLifetime((connection, session)) {} }
      let released = try call.secrets.release(selection, in: session)

      try call.cancellation.check()
      let grace = call.engine.grace
      let ticket = try grace.ticket(after: released.approval, length: length, for: call.requester)
      try agent.keep(released.values, under: ticket, vault: released.stamp)
      try call.openWindow(after: released.approval, length: length)
      return Unlock(
        approval: released.approval, graceWindow: length,
        leasedSecrets: released.values.keys.sorted())
    }
  }
}
