import KeyGate
import KeyGateOS

extension Run {
  func remove() async throws {
    let context = try context()
    let leaving = try await context.keys().first { $0.name.lowercased() == operand.lowercased() }
    if let warning = leaving?.ageFilesWarning { Output.note(warning) }
    let removal = try await prompting(context) { try await $0.removeKey(operand) }
    try Output.success("Removed \(removal.keyName.quoted).")
    if removal.rewroteVault {
      Output.note(
        "note: The vault was encrypted again without it, but older copies and backups still open "
          + "with it. If it is in other hands, change the secrets themselves.")
    }
    if try await context.keys().isEmpty, try await context.remoteKeys().isEmpty {
      Output.note("note: No key is left. Run `keygate enroll` to add one.")
    }
  }
}
