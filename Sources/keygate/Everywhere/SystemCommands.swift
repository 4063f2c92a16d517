import KeyGateInventory
import KeyGateOS
import KeyGatePAMEditor

// Root's end of `SystemSide`.
extension Run {
  func systemKeys() throws {
    try Output.verbatimJSON(SystemKeys(of: Account(inSystemStore: systemUser)))
  }

  func systemRename() async throws {
    try requireSystemFlag()
    let pairs = try invocation.operands.map { operand in
      let parts = operand.split(separator: "=", maxSplits: 1).map(String.init)
      guard parts.count == 2 else { throw invocation.misuse("\(operand.quoted) is not ID=NAME.") }
      return (parts[0], parts[1])
    }
    try await context().renameKeys(Dictionary(pairs) { $1 })
    for (_, name) in pairs {
      try Output.result("For sudo too, that key is now named \(name.quoted).")
    }
  }

  /// It fails if the vault of rules still opens with a lost key.
  func systemRemove() async throws -> Ending {
    try requireSystemFlag()
    let context = try context()
    let ids = Set(invocation.operands)
    let before = try SystemKeys(of: Account(inSystemStore: systemUser))
    let removal = try await prompting(context) { try await $0.removeLostKeys(ids) { _ in false } }
    for key in before.keys + before.remoteKeys where ids.contains(key.id) {
      try Output.success("Took \(key.name.quoted) out of sudo, screen lockers and rules.")
    }
    if let secrets = removal.exposedSecrets, !secrets.isEmpty {
      try Output.result(
        "Change the secrets of rules, which it could open: \(LostReport.list(secrets)).")
    }
    if try await context.keys().isEmpty, !before.keys.isEmpty, PamFolder().hasSecondFactor {
      Output.note(
        "warning: PAM now refuses \(systemUser.quoted) wherever it needs a second factor. While you "
          + "can still be root, run `keygate enroll`, or allow the password alone with `keygate reset`."
      )
    }
    guard let obstacle = removal.vaultObstacle else { return .done }
    Output.note(
      "warning: The vault of rules still opens with a lost key, for anyone who is root. \(obstacle)"
    )
    return .failed(status: 1)
  }

  private func requireSystemFlag() throws {
    guard invocation.has(.system) else { throw invocation.misuse("--system is missing.") }
  }
}
