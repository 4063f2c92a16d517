import KeyGateEngine
import KeyGateModel
import KeyGateOS
import KeyGateVault

/// Leave to go ahead, with the secrets that were asked for.
public struct Authorization: Sendable {
  /// Nil where a grace window stood in for the key.
  public let approval: Approval?
  /// The values, by name.
  public let secrets: [String: SecretBytes]
  package let permit: Permit

  init(_ approval: Approval, secrets: [String: SecretBytes] = [:]) {
    self.approval = approval
    self.secrets = secrets
    permit = Permit(approval)
  }

  init(byGrace permit: Permit) {
    approval = nil
    secrets = [:]
    self.permit = permit
  }
}

extension KeyGateContext {
  /// Asks leave to run a command, as `keygate exec` does. Running it is up to you.
  /// - Parameters:
  ///   - command: As a shell would spell it. It is shown, signed and logged.
  ///   - secrets: The names of secrets to release with the same touch. They always need the key.
  ///   - allowsGrace: Whether an open grace window may stand in for the key.
  public func authorizeCommand(_ command: String, secrets: [String] = [], allowsGrace: Bool = true)
    async throws(KeyGateError) -> Authorization
  {
    try await perform { call in
      let engine = call.engine
      let caller = try call.caller()
      let action = Action.run(command: command, secrets: secrets)
      guard secrets.isEmpty else {
        let released = try VaultSecrets(engine).release(for: action, to: caller)
        return Authorization(released.approval, secrets: released.secrets)
      }
      let request = caller.request(for: action)
      if allowsGrace, let permit = try engine.grace.admit(request, loggingTo: engine.log) {
        return Authorization(byGrace: permit)
      }
      let approval = try Session.approve(action, for: caller, on: engine)
      if engine.settings.grace > .zero {
        try call.cancellation.check()
        // Where no window can be opened, the next command simply asks again.
        try? engine.grace.open(after: approval, length: nil, for: call.requester)
      }
      return Authorization(approval)
    }
  }
}
