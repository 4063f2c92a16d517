import KeyGateEngine
import KeyGateModel
import KeyGateOS

/// A reader of the vault that is not enrolled here.
package struct AbsentReader: Hashable {
  let keyID: String
  /// Known only for a key that was once enrolled here. Any other is probably another machine's.
  package let name: String?

  package var label: String { name?.quoted ?? "the key with id \(keyID.escaped)" }
}

// The recovery key.
extension Gate {
  /// The reader's id that a new recovery key has until it replaces the old one.
  private static let nextRecoveryID = "next-recovery"

  /// Replaces the recovery key. The new one opens the vault before `deliver` gets it, and the old
  /// one works until `deliver` has returned true. False means that it is out, but may yet be lost.
  package func renewRecoveryKey(
    _ request: Request, with interaction: any Interaction, cancellation: Cancellation,
    deliver: (SecretBytes) throws -> Bool
  ) throws {
    try checkVaultIsUsable()
    let session = try Session(self, request, interaction, cancellation)
    defer { withExtendedLifetime(session) {} }
    let vault = try session.openVault()
    let age = try Age(waitLimit)
    let recovery = try age.newIdentity()
    let next = VaultContents.Reader(
      keyID: Self.nextRecoveryID, recipient: try age.recipient(of: recovery))

    try updateVault(vault, provingWith: recovery) { $0.readers.append(next) }
    let isSafe: Bool
    do { isSafe = try deliver(recovery.text) } catch {
      try? updateVault(vault) { $0.readers.removeAll { $0 == next } }
      throw error
    }
    do {
      guard isSafe else {
        throw KeyGateError(.systemFailure, "Nothing has read the new one yet.", hint: "")
      }
      try updateVault(vault, provingWith: recovery) { contents in
        contents.recoveryRecipient = next.recipient
        contents.readers.removeAll { $0.keyID == Self.nextRecoveryID }
      }
    } catch {
      let cause = KeyGateError(error)
      throw KeyGateError(
        cause.code, "The new recovery key works, but so does the old one. \(cause.message)",
        hint: "Mend that, then run `keygate secret new-recovery` again to retire both.")
    }
  }

  /// Opens the vault with the recovery key and adds the attached, enrolled key.
  ///
  /// Readers that are not enrolled here are usually the keys that were lost. `shouldDrop` is asked
  /// about them before any key is. Keys that were removed here go whatever it says.
  package func recoverVault(
    with recoveryFile: SecretBytes, _ request: Request, with interaction: any Interaction,
    cancellation: Cancellation, shouldDrop: ([AbsentReader]) throws -> Bool = { _ in true }
  ) throws -> (keyName: String, dropped: [AbsentReader]) {
    try checkVaultIsUsable()
    let vault = try readVault(with: VaultIdentity(recoveryFile: recoveryFile))
    var dropped = try absentReaders(of: vault.contents)
    if !dropped.isEmpty, try !shouldDrop(dropped) { dropped.removeAll { $0.name == nil } }

    let session = try Session(self, request, interaction, cancellation)
    defer { withExtendedLifetime(session) {} }
    let proof = try session.approve(secret: VaultKeyUse.join(vault.contents.policy))
    let reader = try session.reader(from: proof, policy: vault.contents.policy)
    try admit(reader, to: vault, dropping: Set(dropped.map(\.keyID)))
    return (proof.key.name.escaped, dropped)
  }

  private func absentReaders(of contents: VaultContents) throws -> [AbsentReader] {
    let present = try enrolledKeys().map(\.id) + [Self.nextRecoveryID]
    let retired = try loadKeyring().retired
    return Set(contents.readers.map(\.keyID)).subtracting(present).sorted().map { id in
      AbsentReader(keyID: id, name: retired.first { $0.id == id }?.name)
    }
  }
}
