import FoundationEssentials
import Glibc

/// `state.json`: what changes with use. It is apart from the keys, which an unlock never rewrites.
struct Ledger: StoredDocument, Equatable {
  struct Use: Codable, Equatable {
    /// The `KeyRecord.id`.
    let key: String
    let counter: UInt32
    let time: Int64
    /// The `KeyNode.plugID` that answered.
    let plug: String
  }

  static let currentVersion = 1
  static let remedy = "Delete it. It holds only attempts and counters, so keys and secrets stay."
  var version = currentVersion
  var attempts = Attempts()
  /// Most recent first. The order does not depend on the clock.
  private(set) var uses: [Use] = []
  /// By `KeyRecord.id`, the shape of the PIN that each key last accepted.
  private(set) var pinShapes: [String: PINShape]?

  var isSound: Bool { attempts.isSound }

  func lastUse(of key: KeyRecord) -> Use? { uses.first { $0.key == key.id } }

  mutating func record(_ use: Use) { uses = [use] + uses.filter { $0.key != use.key } }

  mutating func record(_ shape: PINShape, of key: KeyRecord) {
    pinShapes = (pinShapes ?? [:]).merging([key.id: shape]) { $1 }
  }

  mutating func keepUses(of keys: [KeyRecord]) {
    let ids = Set(keys.map(\.id))
    uses.removeAll { !ids.contains($0.key) }
    pinShapes = pinShapes?.filter { ids.contains($0.key) }
  }

  func lastUsedFirst(_ keys: [KeyRecord]) -> [KeyRecord] {
    let rank = Dictionary(zip(uses.map(\.key), 0...), uniquingKeysWith: min)
    return keys.map { (rank[$0.id] ?? .max, $0) }.sorted { $0.0 < $1.0 }.map(\.1)
  }
}

extension Gate {
  /// More than a ledger of 64 keys takes.
  private static let ledgerSize = 24576

  /// Refuses, before any key is asked, when a failure could not be counted or an approval logged.
  func checkOutcomeCanBeRecorded() throws {
    try locations.ledger.folder.locked(within: waitLimit) {
      try locations.ledger.reserve(Self.ledgerSize)
      _ = try locations.log.openForWriting(O_WRONLY | O_APPEND)
    }
  }

  func loadLedger() throws -> Ledger {
    let stored = try locations.ledger.load(Ledger.self) ?? Ledger()
    guard let end = stored.attempts.lockout?.end, !end.isInSameBoot(as: now()) else {
      return stored
    }
    // The cap on a lockout from an earlier boot runs from first sight, so that sight is saved.
    return (try? updateLedger { _ in }) ?? stored
  }

  @discardableResult
  func updateLedger(_ change: (inout Ledger) -> Void) throws -> Ledger {
    try locations.ledger.folder.locked(within: waitLimit) {
      var ledger = try locations.ledger.load(Ledger.self) ?? Ledger()
      ledger.attempts.advance(to: now())
      change(&ledger)
      try locations.ledger.save(ledger)
      return ledger
    }
  }

  package func attemptStatus() throws -> AttemptStatus {
    try loadLedger().attempts.status(at: now(), under: settings)
  }

  /// Ends a lockout and restores every attempt, as root may for a user.
  package func restoreAttempts() throws { try updateLedger { $0.attempts.restore() } }
}
