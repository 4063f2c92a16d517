import KeyGateVault

/// What copies of a vault did without knowing of each other. The person must hear of each.
struct MergeConflicts {
  /// The secrets that changed on both sides.
  private(set) var names = Set<String>()
  /// Those that one side had removed.
  private(set) var removals = Set<String>()
  /// The secrets that one side renamed while the other changed or removed them: each new name, and
  /// its old one.
  private(set) var renames: [String: String] = [:]
  /// The recipients of recovery keys that were each made to replace an older one than the other.
  private(set) var rivalRecoveryKeys = Set<String>()

  /// Merges `theirs` into `ours`, and notes where they disagree.
  mutating func merge(_ theirs: VaultContents, into ours: inout VaultContents) {
    let diverged = theirs.histories.filter { ours.histories[$0]?.diverges(from: $1) == true }.keys
    if !diverged.isEmpty {
      addRenames(of: diverged, in: ours, unknownTo: theirs)
      addRenames(of: diverged, in: theirs, unknownTo: ours)
    }
    removals.formUnion(diverged.filter { ours.has($0) != theirs.has($0) })
    let recoveryKeys = [ours, theirs].map(\.access.recovery.value)
    if !ours.knowsRecoveryKey(recoveryKeys[1]), !theirs.knowsRecoveryKey(recoveryKeys[0]) {
      rivalRecoveryKeys.formUnion(recoveryKeys)
    }
    names.formUnion(ours.merge(theirs))
  }

  /// A rename removes one name and changes another at the very same time.
  private mutating func addRenames(
    of diverged: some Collection<String>, in vault: VaultContents, unknownTo other: VaultContents
  ) {
    var namesByTime: [Int64: [String]] = [:]
    var unseen: [String: [SecretHistory.Version]] = [:]
    for (name, history) in vault.histories where history != other.histories[name] {
      let changes = history.changes(missingFrom: other.histories[name])
      unseen[name] = changes
      for change in changes { namesByTime[change.stamp.time, default: []].append(name) }
    }
    for old in diverged {
      // The value may have been renamed again since.
      var reached: Set = [old]
      var waiting = [old]
      while let name = waiting.popLast() {
        let changes = unseen[name] ?? []
        // What lies directly under a removal is a value that it wiped, and no removal itself.
        let removals = changes.indices.filter {
          changes[$0].value == nil && ($0 == 0 || changes[$0 - 1].value != nil)
        }
        let partners = removals.flatMap { namesByTime[changes[$0].stamp.time] ?? [] }
        waiting += partners.filter { reached.insert($0).inserted }
      }
      for new in reached where new != old && vault.has(new) { renames[new] = old }
    }
  }
}

extension VaultContents {
  /// Each recovery key after the first was a reader while it was being handed over.
  fileprivate func knowsRecoveryKey(_ recipient: String) -> Bool {
    let reader = AccessList.Reader(keyID: AccessList.nextRecoveryID, recipient: recipient)
    return [origin, access.recovery.value].contains(recipient) || access.standings[reader] != nil
  }
}
