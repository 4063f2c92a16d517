import KeyGate
import KeyGateDoctor
import KeyGateOS

extension Run {
  func enroll() async throws {
    if invocation.has(.remote) { return try await enrollRemoteKey() }
    var context = try context()
    // --policy is the new credential's. The approving key answers to the settings.
    let policy = context.policy.take() ?? .touch
    let enrollment = try await prompting(context) {
      try await $0.enroll(name: invocation.value(.name), policy: policy)
    }
    let key = enrollment.key
    let account = invocation.has(.system) ? try Account(inSystemStore: systemUser) : nil
    let owner = account.map { " for \($0.name.escaped)" } ?? ""
    try Output.success(
      "Enrolled \(key.name.quoted)\(owner) with policy \(key.policy)."
        + (key.opensVault ? " It opens the vault." : ""))
    if let warning = key.vaultWarning { Output.note("warning: \(warning)") }
    if let obstacle = enrollment.vaultObstacle {
      Output.note("note: It was not added to the vault. \(obstacle)")
    }
    if let account {
      do { try PamDoctor().checkLockers(for: account) } catch {
        Output.note("warning: \(KeyGateError(error))")
      }
    }
    if try await context.keys().count == 1 {
      Output.note("note: Enrol a spare the same way, in case you lose this key.")
    }
  }
}
