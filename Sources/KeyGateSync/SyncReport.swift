import FoundationEssentials
import KeyGateProof
import KeyGateVault

/// What a sync did.
public struct SyncReport: Sendable {
  /// A file in the folder that was not merged. It was left as it is.
  public struct SkippedFile: Equatable, Sendable {
    public let name: String
    public let reason: String
  }

  /// How a secret that changed on both sides came out.
  package enum Outcome: Equatable, Sendable {
    /// One value is current, and the other is in the history.
    case oneValueWon
    /// One side had removed it, and it has the other side's value.
    case removalLost
    /// One side had removed it, and the other side's value is in the history.
    case removalWon
    /// One side had given it this name, while the other changed or removed it under its old one.
    case renamed(from: String)
  }

  /// A recovery key that stopped opening the vault.
  package enum LostRecoveryKey: Sendable {
    /// The one that opened this machine's vault.
    case own
    /// One that was made on another machine, at about the same time as the one that stays.
    case anotherMachines
  }

  /// This machine had no vault before.
  public internal(set) var isNewHere = false
  /// The folder had no copy of the vault before.
  public internal(set) var isNewThere = false
  /// The number of secrets in the vault now.
  public internal(set) var secretCount = 0
  /// The vault's policy now.
  public internal(set) var policy = Policy.touch
  /// The secrets that were added, changed or removed here.
  public internal(set) var receivedSecrets: [String] = []
  /// The secrets that changed on both sides. A value that lost is in their history. A secret that
  /// was renamed on one side is here by its new name.
  public internal(set) var conflicts: [String] = []
  public internal(set) var addedKeys: [String] = []
  public internal(set) var removedKeys: [String] = []
  /// The keys that were enrolled here and opened the vault, and no longer open it.
  public internal(set) var droppedKeys: [String] = []
  /// The folder got a new copy, since it lacked something.
  public internal(set) var hasSent = false
  /// Unless this is empty, changes of another machine may be missing here.
  public internal(set) var skippedFiles: [SkippedFile] = []

  /// For each of `conflicts`.
  package internal(set) var outcomes: [String: Outcome] = [:]
  /// Those of `conflicts` that a time in the future decided.
  package internal(set) var misdatedConflicts: [String] = []
  /// The secrets that lost an earlier value, to make room.
  package internal(set) var shortenedSecrets: Set<String> = []
  package internal(set) var lostRecoveryKeys: [LostRecoveryKey] = []
  /// When the recovery key that opens the vault now was made. Nil for the vault's first.
  package internal(set) var recoveryKeyDate: Date?
  /// This machine's policy before, if the sync changed it.
  package internal(set) var oldPolicy: Policy?
  /// The copies that the program which shares the folder is still writing.
  package internal(set) var arrivingFiles: [String] = []
  /// What went wrong after this machine had been changed.
  package internal(set) var failure: KeyGateError?
}

extension SyncReport {
  /// Clocks that are this close, in milliseconds, count as agreeing.
  private static let clockTolerance: Int64 = 60_000

  mutating func describeKeys(from old: Keyring, to new: Keyring) {
    let before = old.keys.map(\.id)
    let after = new.keys.map(\.id)
    let formerReaders = old.keys.filter { $0.vault != nil }.map(\.id)
    addedKeys = new.keys.filter { !before.contains($0.id) }.map(\.name.escaped)
    removedKeys = old.keys.filter { !after.contains($0.id) }.map(\.name.escaped)
    droppedKeys = new.keys.filter { $0.vault == nil && formerReaders.contains($0.id) }.map(
      \.name.escaped)
  }

  mutating func describeVault(
    from old: VaultContents?, to new: VaultContents, _ found: MergeConflicts, at time: Int64
  ) {
    isNewHere = old == nil
    policy = new.policy
    oldPolicy = old?.policy == policy ? nil : old?.policy
    secretCount = new.histories.values.count { $0.current != nil }

    for (name, oldName) in found.renames where new.has(name) {
      outcomes[name] = .renamed(from: oldName)
    }
    for name in found.names {
      let outcomeOfRemoval: Outcome = new.has(name) ? .removalLost : .removalWon
      outcomes[name] = found.removals.contains(name) ? outcomeOfRemoval : .oneValueWon
    }
    conflicts = outcomes.keys.sorted()
    misdatedConflicts = found.names.sorted().filter { name in
      let latest = new.histories[name]?.versions.first?.stamp.time ?? 0
      return latest > time + Self.clockTolerance
    }

    let recovery = new.access.recovery
    let own = old?.access.recovery.value ?? recovery.value
    if own != recovery.value { lostRecoveryKeys.append(.own) }
    if !found.rivalRecoveryKeys.isSubset(of: [own, recovery.value]) {
      lostRecoveryKeys.append(.anotherMachines)
    }
    recoveryKeyDate = recovery.stamp.date
  }
}
