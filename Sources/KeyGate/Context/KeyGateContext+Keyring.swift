import KeyGateKeyring
import KeyGateProof

// The login password that opens the keyring. Each call is for a context on the system store.
extension KeyGateContext {
  package func checkCanSealPassword() async throws(KeyGateError) {
    try await perform { try PasswordSealer($0.engine).checkIsReady() }
  }

  package func seal(_ password: LoginPassword) async throws(KeyGateError) -> PasswordSealer.Outcome
  {
    try await perform { try PasswordSealer($0.engine).seal(password, for: $0.caller()) }
  }

  /// Returns whether one was sealed.
  package func forgetPassword() async throws(KeyGateError) -> Bool {
    try await perform(needsSettings: false) { call in
      let copies = PasswordCopies(call.engine)
      let wasSealed = copies.exists
      try copies.forget()
      return wasSealed
    }
  }

  package func keysThatMayHoldPassword() async throws(KeyGateError) -> [KeyRecord] {
    try await perform(needsSettings: false) { try PasswordCopies($0.engine).possibleHolders() }
  }
}
