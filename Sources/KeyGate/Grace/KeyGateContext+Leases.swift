import KeyGateAgent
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
  ///     There need be none.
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
        SecretPattern.children(of: $0.isEmpty ? "" : try SecretPattern.folder(named: $0)).text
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
      let guards = call.announceGuardsOff(in: session, for: length, withSecrets: true)
      let selection = SecretSelection(action)
      let opened = try call.secrets.open(for: selection, in: session)
      var values = try opened.values(for: selection)
      try call.cancellation.check()
      let grace = call.engine.grace
      let ticket = try grace.ticket(after: opened.approval, length: length, for: call.requester)
      if let vault = opened.vault {
        values = try vault.contents.joiningLogins(in: values)
        let complete = selection.completePatterns(in: vault.contents)
        try agent.keep(LeasedValues(values, complete: complete, vault: vault.stamp), under: ticket)
      }
      if decryptsAgeFiles { try agent.keep(ageIdentities: opened.ageIdentities, under: ticket) }
      try call.openWindow(after: opened.approval, length: length)
      return Unlock(
        approval: opened.approval, graceWindow: length, leasedSecrets: values.keys.sorted(),
        guardsOff: guards)
    }
  }
}
