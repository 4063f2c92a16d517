import KeyGate

extension Run {
  func reset() async throws {
    let context = try context()
    // Broken settings are refused before anyone is asked to confirm.
    _ = try await context.settings()
    let hasVault = (try? await context.vault.exists()) ?? true
    let vaultNote =
      "The vault is kept, and then opens only with its recovery key: `keygate secret recover FILE`."
    let pamNote =
      invocation.has(.system)
      ? " \(systemUser.quoted) then passes PAM with the password alone. "
        + "Files that were made under another name or uid are set aside, a vault among them." : ""
    // A reset is also the way out of a file of keys that cannot be read.
    if let inventory = try? await context.storedInventory() {
      let keys = inventory.provenKeys.flatMap(\.own)
      for warning in keys.compactMap(inventory.ageFilesWarning) { Output.note(warning) }
    }
    if !invocation.has(.yes) {
      guard let terminal else {
        throw KeyGateError(
          .usage, "There is no terminal to confirm the reset on.", hint: "Add --yes to confirm.")
      }
      let question =
        "This forgets every enrolled key.\(pamNote)" + (hasVault ? " " + vaultNote : "")
      guard try confirm(question, on: terminal) else {
        throw KeyGateError.cancelled
      }
    }
    let hadPassword = (try? await context.keysThatMayHoldPassword().isEmpty) == false
    for path in try await context.reset() {
      Output.note("note: A file that could not be used was kept as \(path.escaped).")
    }
    try Output.success("Forgot every key. Run `keygate enroll` to start again.")
    if invocation.has(.system) {
      Output.note("note: Until then, \(systemUser.quoted) passes PAM with the password alone.")
    }
    if hadPassword { Output.note("warning: \(passwordWarning)") }
    noteOtherStore()
    let attempts = try await context.attemptStatus()
    if attempts.isLockedOut { Output.note("note: The lockout stays. \(attempts.summary)") }
    // Another account's vault has been set aside.
    if (try? await context.vault.exists()) ?? true { Output.note("note: \(vaultNote)") }
  }
}
