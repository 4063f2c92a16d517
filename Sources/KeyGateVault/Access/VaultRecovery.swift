import KeyGateKeys
import KeyGateOS
import KeyGateProof

/// A key that can open the vault, and is not at hand.
public struct AbsentReader: Hashable, Sendable {
  package let keyID: String
  /// Known only for a key that was once enrolled here, or synced. Any other is probably another machine's.
  public let name: String?

  /// The key's name in quotes, or else its id.
  public var label: String { name?.quoted ?? "the key with id \(keyID.escaped)" }
}

/// The result of adding a key to the vault with the recovery key.
public struct Recovery: Sendable {
  /// The key that was added.
  public let keyName: String
  /// The keys that no longer open the vault.
  public let dropped: [AbsentReader]
}

/// Using and replacing the recovery key.
package struct VaultRecovery {
  private let engine: Engine
  private let file: VaultFile

  package init(_ engine: Engine) {
    self.engine = engine
    file = VaultFile(engine)
  }

  /// Replaces the recovery key. The new one opens the vault before `deliver` gets it, and the old
  /// one works until `deliver` has returned true. False means that it is out, but may yet be lost.
  ///
  /// If only the old one opens some age identities, it refuses unless it `mayLoseAgeFiles`.
  package func renewRecoveryKey(
    for caller: Caller, mayLoseAgeFiles: Bool, deliver: (SecretBytes) throws -> Bool
  ) throws {
    try file.checkIsUsable()
    let session = try KeySession(.renewRecoveryKey, for: caller, on: engine)
    defer { withExtendedLifetime(session) {} }
    let vault = try session.openVaultToShare(after: session.approveOpeningVault())
    let stranded = AgeCopyIndex(vault.contents).copies(openToNoneOf: try engine.keys.enrolled())
    guard stranded.isEmpty || mayLoseAgeFiles else {
      throw KeyGateError.wouldLoseAgeFiles(for: stranded.map(\.recipient))
    }
    let age = try Age(engine.waitLimit)
    let recovery = try age.newIdentity()
    let next = AccessList.Reader(
      keyID: AccessList.nextRecoveryID, recipient: try age.recipient(of: recovery))

    try file.update(vault, provingWith: recovery) {
      $0.access.admit(next, verified: false, at: engine.stampTime)
    }
    let isSafe: Bool
    do { isSafe = try deliver(recovery.text) } catch {
      _ = try? file.update(vault) { $0.access.drop(at: engine.stampTime) { $0 == next } }
      throw error
    }
    do {
      guard isSafe else {
        throw KeyGateError(.systemFailure, "Nothing has read the new one yet.", hint: "")
      }
      try file.update(vault, provingWith: recovery) { contents in
        contents.access.recovery = Stamped(
          next.recipient, at: engine.stampTime, replacing: contents.access.recovery)
        contents.access.drop(at: engine.stampTime) { $0.keyID == AccessList.nextRecoveryID }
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
  package func recover(
    with recoveryFile: SecretBytes, for caller: Caller, shouldDrop: ([AbsentReader]) throws -> Bool
  ) throws -> Recovery {
    try file.checkIsUsable()
    let vault = try file.read(with: VaultIdentity(recoveryFile: recoveryFile))
    _ = try engine.keys.enrolled()
    var dropped = try absentReaders(of: vault.contents)
    var removed: [String] = []
    if try dropped.isEmpty || shouldDrop(dropped) {
      // Otherwise the next sync would enrol the lost keys again.
      let shared = dropped.map(\.keyID).filter { vault.contents.access.sharedKeys[$0] != nil }
      removed = try shared + engine.keys.load().retired.map(\.id)
    } else {
      var access = vault.contents.access
      access.follow(try engine.keys.load())
      dropped.removeAll { !access.removedKeys.contains($0.keyID) }
    }

    let action = Action.recoverVault(dropping: dropped.map { $0.name ?? $0.keyID })
    let session = try KeySession(action, for: caller, on: engine)
    defer { withExtendedLifetime(session) {} }
    let proof = try session.approve(secret: VaultKeyUse.join(vault.contents.policy))
    let reader = try session.reader(from: proof, policy: vault.contents.policy)
    try VaultReaders(engine).admit(
      reader, to: vault, dropping: Set(dropped.map(\.keyID)), removing: removed,
      replacingTouchIdentity: true)
    session.exchangeAgeIdentities(after: proof, joining: vault)
    return Recovery(keyName: proof.key.name.escaped, dropped: dropped)
  }

  /// The vault's readers that are not enrolled here.
  package func absentReaders(of contents: VaultContents) throws -> [AbsentReader] {
    let keyring = try engine.keys.load()
    let present = keyring.keys.map(\.id) + [AccessList.nextRecoveryID]
    return try Set(contents.access.readers.map(\.keyID)).subtracting(present).sorted().map { id in
      let name =
        try keyring.retired.first { $0.id == id }?.name ?? contents.access.sharedName(of: id)
      return AbsentReader(keyID: id, name: name?.escaped)
    }
  }
}
