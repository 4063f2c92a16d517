import Glibc
import KeyGate
import KeyGateKeyring
import KeyGateOS
import KeyGatePAMEditor
import KeyGatePAMService
import KeyGatePrompts
import KeyGateProof
import KeyGateVault

extension Run {
  /// For a key that had a copy, and has been taken out.
  static let passwordWarning =
    "A removed key no longer opens your keyring, but with its PIN it still gets your login password from a backup. "
    + "If it is in other hands, change the password with `passwd`, and then run `sudo keygate pam keyring`."

  func pamKeyring() async throws {
    let account = try Account(inSystemStore: systemUser)
    // Hints that name `keygate enroll` mean this account's system keys.
    Output.systemFlags.withLock { $0 = "--system --user \(account.name.shellQuoted)" }
    guard invocation.has(.forget) else {
      try await sealPassword(of: account)
      return noteIfNoLoginOpensKeyring()
    }
    let name = account.name.quoted
    try await systemContext().forgetPassword()
      ? Output.success("Deleted the sealed password of \(name). Backups may still hold it.")
      : Output.result("No password is sealed for \(name). Nothing was changed.")
  }

  func sealPassword(of account: Account) async throws {
    let context = try systemContext()
    try await context.checkCanSealPassword()
    let typed = try readPassword(of: account)
    // Before the check, so that a change in between makes the copy count as old.
    let password = LoginPassword(typed, stamp: account.passwordStamp)
    try PamFolder().check(typed, of: account)

    let outcome = try await prompting(context) { try await $0.seal(password) }
    let names = outcome.with.map(\.name.quoted).joined(separator: " and ")
    try Output.success("Sealed the login password of \(account.name.quoted) to \(names).")
    for key in outcome.without {
      let advice =
        key.has(.secrets)
        ? "Plug it in, and run this again." : "Its credential has no hmac-secret."
      Output.note("note: \(key.name.quoted) does not open the keyring. \(advice)")
    }
    guard let obstacle = outcome.obstacle else { return }
    guard outcome.without.isEmpty else { throw obstacle }
    Output.note(
      "note: The attached key's copy was renewed, but not tested. \(obstacle.messageWithAttempts)")
  }

  private func noteIfNoLoginOpensKeyring() {
    let folder = PamFolder()
    guard !folder.uses.contains(where: { $0.line.words.contains("keyring") }) else { return }
    let service = (folder.displayManagers.first ?? .console).rawValue
    Output.note("note: Next, run `sudo keygate pam enable \(service) --passwordless --keyring`.")
  }

  private func readPassword(of account: Account) throws -> SecretBytes {
    let typed: SecretBytes?
    if isatty(0) == 1, let terminal {
      SudoTerminal.claim()
      defer { finish() }
      let prompt = "Login password of \(account.name.escaped): "
      typed = try terminal.ask(prompt, echo: false, by: answerDeadline(), holdSignals())?.line
    } else {
      let input = try SecretBytes(
        reading: 0, named: "The input", limit: 1 << 20, timeout: timeout())
      let hasMark = input.withUnsafeBytes { $0.starts(with: byteOrderMark) }
      let lines = input[(hasMark ? byteOrderMark.count : 0)..<input.count].lines.filter {
        $0.count > 0
      }
      typed = lines.count == 1 ? lines[0] : nil
    }
    guard let typed, (1...SealedPassword.passwordLimit).contains(typed.count), !typed.contains(0)
    else {
      throw KeyGateError(
        .invalidInput,
        "The password must be one line of 1 to \(SealedPassword.passwordLimit) bytes, so nothing was changed.",
        hint: "Type it at the prompt, or give it alone on standard input.")
    }
    return typed
  }
}
