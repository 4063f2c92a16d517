import KeyGate
import KeyGateAdmin
import KeyGateOS

extension Run {
  func enroll() throws {
    let gate = try gate()
    let policy = try invocation.policy() ?? .touch
    // --policy is the new credential's. The approving key answers to the settings.
    let request = try request("Enrol a key", on: gate, policy: gate.settings.policy)
    let enrollment = try prompting {
      try gate.enroll(
        name: invocation.value(.name), policy: policy, request, with: $0, cancellation: $1)
    }
    let key = enrollment.key
    let owner = gate.locations.account.map { " for \($0.name.escaped)" } ?? ""
    try Output.success(
      "Enrolled \(key.name.quoted)\(owner) with policy \(key.policy)."
        + (key.opensVault ? " It opens the vault." : ""))
    if let warning = key.vaultWarning { Output.note("warning: \(warning)") }
    if let obstacle = enrollment.vaultObstacle {
      Output.note("note: It was not added to the vault. \(obstacle)")
    }
    if gate.locations.account != nil {
      do { try PamDoctor().checkLockers(for: gate) } catch {
        Output.note("warning: \(KeyGateError(error))")
      }
    }
    if try gate.listKeys().count == 1 {
      Output.note("note: Enrol a spare the same way, in case you lose this key.")
    }
  }
}
