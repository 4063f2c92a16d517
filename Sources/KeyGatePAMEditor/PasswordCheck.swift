import KeyGateOS
import KeyGatePAMService
import KeyGateProof

extension PamFolder {
  /// Throws unless `password` is the account's login password.
  ///
  /// It asks pam_unix, and then the other password modules that `login` has. That whole stack could
  /// pass on a fingerprint or a key, and would count a slip against the account.
  package func check(_ password: SecretBytes, of account: Account) throws {
    let others = rules(of: Greeter.console.rawValue).filter {
      $0.checksPassword && $0.name != "unix"
    }
    let calls = [Array("pam_unix.so nodelay".utf8)] + others.compactMap { $0.rule?.parts.call }
    let lines = calls.flatMap { Array("-auth sufficient ".utf8) + $0 + [.newline] }

    let transaction = PamTransaction { message in
      guard case .hiddenPrompt = message else { return nil }
      return password
    }
    // With no rule that succeeds, libpam refuses.
    guard try transaction.authenticate(account, by: lines) == PamTransaction.success else {
      throw KeyGateError(
        .invalidInput,
        "That is not the login password of \(account.name.quoted), so nothing was changed.",
        hint: "Give the password that the login screen takes, and not the key's PIN.")
    }
  }
}
