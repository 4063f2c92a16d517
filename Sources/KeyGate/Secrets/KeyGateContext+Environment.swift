import KeyGateProcess
import KeyGateProjects
import KeyGateProof
import KeyGateStore

/// Variables that the person has let a command, or a shell, have.
public struct AuthorizedEnvironment: Sendable {
  public let authorization: Authorization
  /// No two have the same name.
  public let variables: [EnvironmentVariable]
  /// A sentence for each value of a file that may not have been read as its writer meant.
  package let remarks: [String]
}

extension KeyGateContext {
  /// Asks leave to run a command with secrets, as `keygate exec` does. Running it is up to you.
  ///
  /// The prompt names each secret, and each variable that a file sets. If one of those is known to
  /// change which code runs, the key is asked even in a grace window or a lease. Under the `lease`
  /// setting, it is asked once for those contents.
  /// - Parameters:
  ///   - command: As a shell would spell it. It is shown, signed and logged.
  ///   - sources: Where its variables come from.
  ///   - decryptsAgeFiles: Whether `age-plugin-keygate` then needs no touch in this process and all
  ///     that it starts, until it ends. The agent sees to that, so `keygate` must be on PATH.
  ///   - allowsGrace: Whether an open grace window or a lease may stand in for the key.
  public func authorizeCommand(
    _ command: String, environment sources: [SecretSource], decryptsAgeFiles: Bool = false,
    allowsGrace: Bool = true
  ) async throws(KeyGateError) -> AuthorizedEnvironment {
    try await authorize(sources, allowsGrace: allowsGrace) { plan in
      .run(
        command: command,
        secrets: plan.secrets + (decryptsAgeFiles ? [SecretPattern.ageFiles] : []),
        variables: plan.fileVariables)
    }
  }

  /// The variables that `sources` give, for one touch, as `keygate env` prints them.
  public func environment(from sources: [SecretSource], allowsGrace: Bool = true)
    async throws(KeyGateError) -> AuthorizedEnvironment
  {
    try await authorize(sources, allowsGrace: allowsGrace) {
      .printEnvironment(secrets: $0.secrets, variables: $0.fileVariables)
    }
  }

  private func authorize(
    _ sources: [SecretSource], allowsGrace: Bool,
    as action: @escaping @Sendable (EnvironmentPlan) -> Action
  ) async throws(KeyGateError) -> AuthorizedEnvironment {
    try await perform { call in
      let plan = try EnvironmentPlan(
        sources, inherited: { host.borrowedVariables.contains($0) ? nil : environmentBytes($0) },
        timeout: timeout, call.cancellation)
      let authorization = try call.authorize(
        action(plan), fileDigest: plan.fileVariables == nil ? nil : plan.fileDigest,
        allowsGrace: allowsGrace)
      return AuthorizedEnvironment(
        authorization: authorization, variables: try plan.variables(with: authorization.secrets),
        remarks: plan.remarks)
    }
  }
}
