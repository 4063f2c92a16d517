import Glibc
import KeyGateModel

extension Gate {
  /// More than a ledger of 64 keys takes.
  private static let ledgerSize = 24576

  /// Refuses, before any key is asked, when a failure could not be counted or an approval logged.
  package func checkOutcomeCanBeRecorded() throws {
    try locations.ledger.folder.locked(within: waitLimit) {
      try locations.ledger.reserve(Self.ledgerSize)
      _ = try locations.log.openForWriting(O_WRONLY | O_APPEND)
    }
  }

  package func loadLedger() throws -> Ledger {
    let stored = try locations.ledger.load(Ledger.self) ?? Ledger()
    guard let end = stored.attempts.lockout?.end, !end.isInSameBoot(as: now()) else {
      return stored
    }
    // The cap on a lockout from an earlier boot runs from first sight, so that sight is saved.
    return (try? updateLedger { _ in }) ?? stored
  }

  @discardableResult
  package func updateLedger(_ change: (inout Ledger) -> Void) throws -> Ledger {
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
