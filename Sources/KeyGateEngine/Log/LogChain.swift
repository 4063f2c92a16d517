import KeyGateFIDO
import KeyGateModel

/// Finds deleted, changed and moved entries.
///
/// Each entry holds the hash of the one before it. Anyone can mend those links, but not the hash
/// that the next approval signed, and that hash depends on every entry before it.
struct LogChain {
  /// The entries in the separate file of refusals, whose last one each approval signs too.
  struct Refusals {
    fileprivate var hashes: Set<String> = [""]
    /// Rotation has dropped entries that old approvals may name.
    fileprivate var hasDroppedEntries = false
  }

  /// Entries that come between a request and its approval take far less room than this.
  private static let nearRotation = LogFile.rotationSize - (256 << 10)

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
  private var missingRefusals: Set<String> = []

  init(refusals: Refusals) { self.refusals = refusals }

  /// Takes each line in order, with the verdict on its signature. It says whether the line is the
  /// first to show that something before it is wrong.
  mutating func isBroken(before item: LogCursor.Item) throws -> Bool {
    if item.line.verdict.isFault { isKnownBroken = true }
    guard let record = item.decoded?.record else { return false }
    var isSound = isLinked(record, isInOlderFile: item.isInOlderFile)
    let isApproval = item.line.verdict == .verified
    if isApproval, let signed = record.request?.log, !holds(signed) { isSound = false }

    let isNewFault = !isSound && !isKnownBroken
    isKnownBroken = !isApproval && (isKnownBroken || !isSound)
    if isApproval {
      possibleHeads = []
      followsDroppedEntries = false
    }
    let hash = try sha256(item.text)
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
    let wasDropped = followsDroppedEntries && signed.size >= Self.nearRotation
    guard possibleHeads.contains(signed.head) || wasDropped else { return false }
    if refusals.hasDroppedEntries || refusals.hashes.contains(signed.refusalsHead) { return true }
    // Many approvals may name one missing refusal, and the first says enough.
    return !missingRefusals.insert(signed.refusalsHead).inserted
  }
}

extension LogChain.Refusals {
  init(in files: [LogSnapshot]) throws {
    var cursor = LogCursor(files)
    while let item = try cursor.next() {
      guard let record = item.decoded?.record else { continue }
      if item.isInOlderFile, record.startsFile == true { hasDroppedEntries = true }
      hashes.insert(try sha256(item.text))
    }
  }
}
