import KeyGateEnrollment
import KeyGateOS
import KeyGateProof

extension KeyGateContext {
  /// Gives an attached key that has no PIN its first, as `keygate pin set` does.
  ///
  /// If the key opens the vault or age files by touch alone, it takes a touch before and one after,
  /// to carry those across where the PIN shuts them.
  /// - Parameter newPIN: Asks the person, given the fewest characters that the key takes.
  public func setPIN(to newPIN: @escaping @Sendable (Int) async throws -> SecretBytes)
    async throws(KeyGateError)
  {
    try await perform {
      try PINChanger($0.engine).setFirstPIN(
        for: $0.caller(), notify: host.onKeyChange, ask: $0.asking(newPIN))
    }
  }

  /// Changes an attached key's PIN, as `keygate pin change` does. The current one comes from
  /// ``pinPrompt`` or ``pinProvider``, and a wrong one costs an attempt.
  /// - Parameter newPIN: Asks the person, given the fewest characters that the key takes.
  public func changePIN(to newPIN: @escaping @Sendable (Int) async throws -> SecretBytes)
    async throws(KeyGateError)
  {
    try await perform { call in
      try PINChanger(call.engine).changePIN(for: call.caller(), ask: call.asking(newPIN))
      call.agent?.forgetPINs()
    }
  }

  /// Has an attached key verify the person at every request, for every program, or no longer, as
  /// `keygate pin always` does. CTAP calls this alwaysUv.
  ///
  /// Before it is turned on, a vault and age files that open by touch alone are carried across.
  /// - Returns: False if the key was so already.
  @discardableResult
  public func setAlwaysVerifies(_ isOn: Bool) async throws(KeyGateError) -> Bool {
    try await perform {
      try PINChanger($0.engine).setAlwaysVerifies(isOn, for: $0.caller(), notify: host.onKeyChange)
    }
  }
}

extension ContextCall {
  fileprivate func asking(_ newPIN: @escaping @Sendable (Int) async throws -> SecretBytes)
    -> PINChanger.Ask
  {
    { minimumLength in
      guard let pin = try awaitAnswer(by: nil, { try await newPIN(minimumLength) }) else {
        throw KeyGateError.pinTimedOut
      }
      return pin
    }
  }
}
