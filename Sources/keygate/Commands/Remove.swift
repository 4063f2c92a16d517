import KeyGate
import KeyGateOS

extension Run {
  func remove() throws {
    let gate = try gate()
    let request = try request("Remove the key \(operand.quoted)", on: gate)
    let removal = try prompting { try gate.remove(operand, request, with: $0, cancellation: $1) }
    try Output.success("Removed \(removal.keyName.quoted).")
    if removal.rewroteVault {
      Output.note(
        "note: The vault was encrypted again without it, but older copies and backups still open "
          + "with it. If it is in other hands, change the secrets themselves.")
    }
    if try gate.listKeys().isEmpty {
      Output.note("note: No key is left. Run `keygate enroll` to add one.")
    }
  }
}
