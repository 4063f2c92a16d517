import KeyGateEnrollment
import KeyGateKeys
import KeyGateProof
import KeyGateStore
import KeyGateVault

/// What taking lost keys out of one store came to.
package struct LostKeyRemoval: Sendable {
  /// The secrets that a lost key could read. Nil if none opened the vault, or it could not be opened.
  package var exposedSecrets: [String]?
  /// Why the vault's file still opens with a lost key.
  package var vaultObstacle: KeyGateError?
  /// Keys that opened the vault without being enrolled here, and no longer do.
  package var droppedReaders: [AbsentReader] = []
}

/// Takes lost keys out of one store. Unlike `KeyManager.remove`, it takes even the last.
package struct LostKeyRemover {
  private let engine: Engine

  package init(_ engine: Engine) {
    self.engine = engine
  }

  /// Some of `ids` may be out of `keys.json` already, after a run that was cut short. `isLost` is
  /// asked about each key that opens the vault and is not enrolled here.
  ///
  /// In a user's own store, a key that stays must approve, if any does. Root's word is enough for the
  /// system store, where a key is asked only to encrypt the vault again.
  package func remove(_ ids: Set<String>, for caller: Caller, isLost: (AbsentReader) throws -> Bool)
    throws -> LostKeyRemoval
  {
    let keyring = try engine.keys.load()
    let leaving = keyring.allKeys.filter { ids.contains($0.id) }
    let staying = keyring.keys.filter { !ids.contains($0.id) }
    let readers = staying.filter { $0.vault != nil }
    let lost = leaving + keyring.retired.filter { ids.contains($0.id) }
    let lostReaders = lost.filter(keyring.mayOpenVault)
    let hasVault = try VaultFile(engine).exists
    let isOwn = engine.locations.account == nil
    let action = Action.removeLostKeys(lost.map(\.name))

    var removal = LostKeyRemoval()
    if hasVault, !readers.isEmpty, !lostReaders.isEmpty {
      do {
        let session = try KeySession(action, for: caller, on: engine)
        removal = try expel(lostReaders, by: readers, in: session, isLost: isLost)
      } catch  where !isOwn {
        removal.vaultObstacle = KeyGateError(error)
      }
    } else {
      // With no reader that stays, whoever opens the vault is not one of the person's keys.
      if hasVault, readers.isEmpty { removal.vaultObstacle = .vaultNeedsRecovery }
      if isOwn, !leaving.isEmpty, !staying.isEmpty {
        let session = try KeySession(action, for: caller, on: engine)
        if removal.vaultObstacle != nil {
          session.explain("Only the recovery key will open the vault")
        }
        try session.approve(among: staying)
      }
    }
    if !leaving.isEmpty { try KeyManager(engine).retire(leaving, detail: "lost") }
    return removal
  }

  private func expel(
    _ lost: [KeyRecord], by readers: [KeyRecord], in session: KeySession,
    isLost: (AbsentReader) throws -> Bool
  ) throws -> LostKeyRemoval {
    try VaultFile(engine).checkIsUsable()
    let proof = try session.approve(among: readers, secret: VaultKeyUse.openWithAgeIdentity)
    let vault = try session.openVault(after: proof)
    let removedBefore = try engine.keys.load().removedIDs
    var removal = LostKeyRemoval()
    removal.droppedReaders = try VaultRecovery(engine).absentReaders(of: vault.contents).filter {
      try removedBefore.contains($0.keyID) || isLost($0)
    }
    let all = lost.map { ($0.id, $0.name) } + removal.droppedReaders.map { ($0.keyID, $0.label) }
    try VaultReaders(engine).expel(all, from: vault)
    removal.droppedReaders.removeAll { lost.map(\.id).contains($0.keyID) }
    removal.exposedSecrets = vault.contents.names
    return removal
  }
}
