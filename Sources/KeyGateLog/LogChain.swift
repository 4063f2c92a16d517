import KeyGateProof

/// Finds deleted, changed and moved entries.
///
/// Each entry holds the hash of the one before it. Anyone can mend those links, but not the hash
/// that the next approval signed, and that hash depends on every entry before it.
struct LogChain {
  /// The entries in the separate file of refusals, whose last one each approval signs too.
  struct Refusals {
    fileprivate var hashes: Set<String> = []
    /// Rotation has dropped entries that old approvals may name.
    fileprivate var hasDroppedEntries = false
  }

  private let refusals: Refusals
  /// The hash of the latest entry. Nil before the first.
  private var last: String?
  /// The hashes that the next approval may have signed. It need not be the latest, because other
  /// programs can log while a person is being asked.
  private var possibleHeads: Set<String> = [""]
  /// The next approval may have signed an entry that rotation has dropped.
  private var followsDroppedEntries = false
  /// A fault has been reported since the last approval, and would only be reported again.
  private var isKnownBroken = false
  /// Rotation drops the oldest refusals, so this ends at the first that an approval names and is there.
  private var mayNameDroppedRefusal: Bool
  private var missingRefusals: Set<String> = []

  init(refusals: Refusals) {
    self.refusals = refusals
    mayNameDroppedRefusal = refusals.hasDroppedEntries
  }

  /// Takes each line in order, with the verdict on its signature. It says whether the line is the
  /// first to show that something before it is wrong.
  mutating func isBroken(before item: LogCursor.Item) -> Bool {
    if item.line.verdict.isFault { isKnownBroken = true }
    guard let hash = item.hash else { return false }
    let record = item.decoded?.record
    var isSound = record.map { isLinked($0, isInOlderFile: item.isInOlderFile) } ?? true
    // An SSH key's signature does not cover where the log stood.
    let isApproval = item.line.verdict == .verified && record?.knownEvent == .approved
    if isApproval, let signed = record?.request?.log, !holds(signed) { isSound = false }

    let isNewFault = !isSound && !isKnownBroken
    isKnownBroken = !isApproval && (isKnownBroken || !isSound)
    if isApproval {
      possibleHeads = []
      followsDroppedEntries = false
    }

    last = hash
    possibleHeads.insert(hash)
    return isNewFault
  }

  private mutating func isLinked(_ record: LogRecord, isInOlderFile: Bool) -> Bool {
    // An entry of version 1 has no link.
    guard let previous = record.previous else { return true }
    if let last { return previous == last }
    followsDroppedEntries = isInOlderFile && record.startsFile == true
    return previous.isEmpty || followsDroppedEntries
  }

  /// Whether the log still holds what it held when this was signed.
  private mutating func holds(_ signed: LogPosition) -> Bool {
    let wasDropped = followsDroppedEntries && signed.isNearRotation
    guard possibleHeads.contains(signed.head) || wasDropped else { return false }
    if signed.refusalsHead.isEmpty { return true }
    if refusals.hashes.contains(signed.refusalsHead) {
      mayNameDroppedRefusal = false
      return true
    }
    if mayNameDroppedRefusal { return true }
    // Many approvals may name one missing refusal, and the first says enough.
    return !missingRefusals.insert(signed.refusalsHead).inserted
  }
}

extension LogChain.Refusals {
  init(in files: [LogSnapshot]) throws {
    var cursor = LogCursor(files, computesHashes: true)
    while let item = try cursor.next() {
      if item.isInOlderFile, item.decoded?.record.startsFile == true { hasDroppedEntries = true }
      if let hash = item.hash { hashes.insert(hash) }
    }
  }
}
