import Glibc
import KeyGate
import KeyGatePAMEditor
import KeyGateProof

extension Run {
  func remove() async throws {
    let context = try context()
    let leaving = try await context.keys().first { $0.name.lowercased() == operand.lowercased() }
    if let warning = leaving?.ageFilesWarning { Output.note(warning) }
    if invocation.has(.system), try await isLastKeyThatPAMNeeds(in: context) {
      Output.note(
        "warning: Without this key, PAM refuses \(systemUser.quoted) wherever it needs a second "
          + "factor. Enrol another, or allow the password alone with `keygate reset`.")
    }
    let removal = try await prompting(context) { try await $0.removeKey(operand) }
    try Output.success("Removed \(removal.keyName.quoted).")
    if removal.rewroteVault {
      Output.note(
        "note: The vault was encrypted again without it, but older copies and backups still open "
          + "with it. If it is in other hands, change the secrets themselves.")
    }
    noteOtherStore()
    if try await context.keys().isEmpty, try await context.remoteKeys().isEmpty {
      Output.note("note: No key is left. Run `keygate enroll` to add one.")
    }
  }

  /// A key is enrolled in each store apart, and taking it out of one leaves it in the other.
  func noteOtherStore() {
    if invocation.has(.system) {
      Output.note(
        "note: The own keys of \(systemUser.quoted) are kept apart, and still approve commands and "
          + "open their secrets. To change those, run the same as that user, without --system.")
    } else if access(Locations.systemFolder, F_OK) == 0 {
      Output.note(
        "note: The keys for sudo, screen lockers and rules are kept apart, and still work. "
          + "`sudo keygate list --system` shows them, and `sudo keygate remove --system NAME` removes one."
      )
    }
  }

  private func isLastKeyThatPAMNeeds(in context: KeyGateContext) async throws -> Bool {
    let local = try await context.keys().map(\.name)
    let remote = try await context.remoteKeys().map(\.key.name)
    let counting = local.isEmpty ? remote : local
    return counting.map { $0.lowercased() } == [operand.lowercased()] && PamFolder().hasSecondFactor
  }
}
