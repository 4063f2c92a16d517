import KeyGateEngine
import KeyGateModel
import KeyGateOS

// Reading and changing secrets. Each call takes one approval.
extension Gate {
  package func openVault(
    _ request: Request, with interaction: any Interaction, cancellation: Cancellation
  ) throws -> (contents: VaultContents, permit: Permit) {
    for name in request.secrets { try VaultContents.check(name: name) }
    try checkVaultIsUsable()
    let session = try Session(self, request, interaction, cancellation)
    let proof = try session.approveOpeningVault()
    return (try session.openVault(after: proof).contents, Permit(proof.approval))
  }

  /// Stores all of `secrets` or none. Returns the names that had a value before.
  @discardableResult
  package func store(
    _ secrets: [String: SecretBytes], _ request: Request, with interaction: any Interaction,
    cancellation: Cancellation
  ) throws -> [String] {
    for (name, value) in secrets { try VaultContents.check(name: name, value: value) }
    var replaced: [String] = []
    try changeVault(request, interaction, cancellation) { contents in
      replaced = contents.names.filter { secrets[$0] != nil }
      for (name, value) in secrets { contents.set(name, to: value) }
    }
    return replaced
  }

  /// Stores what was piped in. A failed command leaves its pipe empty, so that replaces no value.
  /// Returns whether the name had a value before.
  package func storePiped(
    _ value: SecretBytes, as name: String, _ request: Request, with interaction: any Interaction,
    cancellation: Cancellation
  ) throws -> Bool {
    try VaultContents.check(name: name, value: value)
    var old: SecretBytes?
    try changeVault(request, interaction, cancellation) { contents in
      old = try? contents.value(of: name)
      guard value.count > 0 || old?.count ?? 0 == 0 else {
        throw KeyGateError(
          .conflict, "The input was empty, so \(name.quoted) keeps its value.",
          hint:
            "Check the command that feeds it. To empty it, first run `keygate secret remove \(name)`."
        )
      }
      contents.set(name, to: value)
    }
    return old != nil
  }

  package func removeSecret(
    _ name: String, _ request: Request, with interaction: any Interaction,
    cancellation: Cancellation
  ) throws {
    try VaultContents.check(name: name)
    try changeVault(request, interaction, cancellation) { try $0.remove(name) }
  }

  private func changeVault(
    _ request: Request, _ interaction: any Interaction, _ cancellation: Cancellation,
    change: (inout VaultContents) throws -> Void
  ) throws {
    try checkVaultIsUsable()
    let session = try Session(self, request, interaction, cancellation)
    defer { withExtendedLifetime(session) {} }
    try updateVault(session.openVault(), change: change)
  }
}
