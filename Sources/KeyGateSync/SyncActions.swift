import KeyGateOS
import KeyGateProof

// What a touch approves in a sync.
extension Action {
  static func sync(folder: String) -> Action {
    Action(.sync, "Sync the vault and keys with \(folder.shellQuoted)")
  }

  /// Each change is in plain words, and gives more access than there was.
  static func acceptSyncedAccess(_ changes: [String]) -> Action {
    Action(.acceptAccess, "Accept from the sync folder: \(changes.joined(separator: "; "))")
  }
}

extension Request.Step {
  /// A copy in the sync folder needs another identity than this machine's vault.
  static let openSyncedCopy = Self("Open the folder's copy", followsAction: true)
}
