import KeyGateAgent
import KeyGateOS
import KeyGateProof
import KeyGateStore
import KeyGateVault

/// Leave to go ahead, with the secrets that were asked for.
public struct Authorization: Sendable {
  /// Nil where a grace window or a lease stood in for the key.
  public let approval: Approval?
  /// The values, by name.
  public let secrets: [String: SecretBytes]
  package let permit: Permit

  init(_ approval: Approval, secrets: [String: SecretBytes] = [:]) {
    self.approval = approval
    self.secrets = secrets
    permit = Permit(approval)
  }

  init(remembered permit: Permit, secrets: [String: SecretBytes] = [:]) {
    approval = nil
    self.secrets = secrets
    self.permit = permit
  }
}

extension KeyGateContext {
  /// Asks leave to run a command, as `keygate exec` does. Running it is up to you.
  /// - Parameters:
  ///   - command: As a shell would spell it. It is shown, signed and logged.
  ///   - secrets: The names of secrets to release with the same touch. They need the key, or a lease.
  ///   - allowsGrace: Whether an open grace window or a lease may stand in for the key.
  public func authorizeCommand(_ command: String, secrets: [String] = [], allowsGrace: Bool = true)
    async throws(KeyGateError) -> Authorization
  {
    try await perform { call in
      for name in secrets { try VaultContents.check(name: name) }
      return try call.authorize(.run(command: command, secrets: secrets), allowsGrace: allowsGrace)
    }
  }
}
