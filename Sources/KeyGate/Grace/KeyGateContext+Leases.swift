import KeyGateLogins
import KeyGateProof
import KeyGateStore
import KeyGateVault

extension KeyGateContext {
  /// Opens a grace window in which the chosen secrets, too, are read with no touch. The agent keeps
  /// their values in memory, so `keygate` must be installed and on PATH.
  /// - Parameters:
  ///   - secrets: Names of secrets.
  ///   - prefixes: Each, such as `dev/`, stands for the secrets that are directly under it now.
  ///   - decryptsAgeFiles: Whether `age-plugin-keygate` needs no touch either.
  ///   - length: From 1 second to 12 hours.
  @discardableResult
  public func lease(
    secrets: [String] = [], prefixes: [String] = [], decryptsAgeFiles: Bool = false,
    for length: Duration
  )
    async throws(KeyGateError) -> Unlock
  {
    try await perform { call in
      var patterns = try secrets.map { try SecretPattern.checked(name: $0).text }
      patterns += try prefixes.map {
        SecretPattern.children(of: try SecretPattern.folder(named: $0)).text
      }
      if decryptsAgeFiles { patterns.append(SecretPattern.ageFiles) }
      let lengths = Duration.seconds(1)...Settings.graceRange.upperBound
      guard lengths.contains(length), !patterns.isEmpty else {
        throw KeyGateError(
          .usage, "A lease needs secrets and a length.", hint: "Use \(lengths.expectation).")
      }
      try call.engine.grace.checkIsPossible(for: call.requester)
      let (agent, connection) = try call.startedAgent()
      let action = Action.lease(patterns: patterns, length: length)
      let session = try call.secrets.begin(action, for: call.caller())
      defer { withExtendedLifetime((connection, session)) {} }
      let released = try call.secrets.release(SecretSelection(action), in: session) {
        try $1.joiningLogins(in: $0)
      }

      try call.cancellation.check()
      let grace = call.engine.grace
      let ticket = try grace.ticket(after: released.approval, length: length, for: call.requester)
      if !released.values.isEmpty {
        try agent.keep(
          released.values, complete: released.completePatterns, under: ticket, vault: released.stamp
        )
      }
      if let identity = released.ageIdentity {
        try agent.keep(ageIdentity: identity, under: ticket)
      }
      try call.openWindow(after: released.approval, length: length)
      return Unlock(
        approval: released.approval, graceWindow: length,
        leasedSecrets: released.values.keys.sorted())
    }
  }
}
