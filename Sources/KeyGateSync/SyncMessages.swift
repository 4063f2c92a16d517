import KeyGateProof

// The wording of what keeps a sync from being done.
extension KeyGateError {
  static let syncLeavesNoKey = Self(
    .conflict,
    "Between them, the machines have removed every key that opens the vault, so nothing was synced.",
    hint: "Add another key here with `keygate enroll`, then sync again.")

  static func nothingToSync(_ folder: String) -> Self {
    Self(
      .noVault, "There is no vault on this machine, and no whole one in \(folder).",
      hint:
        "Run `keygate sync` on the machine that has it, and wait until the folder's files have arrived here. To start a vault, run `keygate secret init`."
    )
  }

  static func keysOfFolderRemoved(_ folder: String, keys: String) -> Self {
    Self(
      .vaultOutOfReach,
      "The keys that open the vault in \(folder) were all removed on this machine.",
      hint: "To use them here again, move \(keys) away, then sync again.")
  }

  static func noCopyOpens(in folder: String) -> Self {
    Self(
      .storeUnreadable,
      "No copy of the vault in \(folder) opens with this key, so nothing was set up.",
      hint: "Wait until the folder's files have all arrived, or sync again on the other machine.")
  }

  static func onlyOtherKeys(in folder: String) -> Self {
    Self(
      .conflict,
      "The vault in \(folder) opens only with keys that this machine does not know, so nothing was synced.",
      hint:
        "If the other machine has new keys, plug in one of those too, and sync again. If that is another vault, use another folder."
    )
  }

  static func keyUnknownHere(vault: String) -> Self {
    Self(
      .keyNotEnrolled, "This machine does not know the attached key yet.",
      hint:
        "Plug in a key that it knows too, and sync again. If all of those are lost, run `keygate reset`, move \(vault) away, and sync."
    )
  }

  static func otherVault(in folder: String, local: String) -> Self {
    Self(
      .conflict, "\(folder) holds another vault than this machine's, so nothing was synced.",
      hint:
        "Use another folder. To join the folder's vault, save what is here with `keygate secret export`, move \(local) away, sync, and import it."
    )
  }
}

extension SyncReading.Obstacle {
  var reason: String {
    switch self {
    case .doesNotOpen: "It is damaged, has not all arrived, or was made for other keys"
    case .otherVault: "It is a copy of another vault"
    case .unreadable(let cause): cause
    }
  }
}
