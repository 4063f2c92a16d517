import KeyGateOS

/// `state.json`: failed attempts, the lockout and each key's signature counter.
package struct AttemptLedger: Sendable {
  /// More than a ledger of 64 keys takes.
  private static let reservedSize = 24576

  let settings: Settings
  let now: Store.Clock
  private let document: DocumentFile<Ledger>
  private let waitLimit: WaitLimit

  init(_ file: PrivateFile, settings: Settings, waitLimit: WaitLimit, now: @escaping Store.Clock) {
    document = DocumentFile(file)
    self.settings = settings
    self.waitLimit = waitLimit
    self.now = now
  }

  package var exists: Bool { get throws { try document.file.open() != nil } }

  /// Refuses, before any key is asked, when a failure could not be counted.
  package func checkCanRecord() throws {
    try document.file.folder.locked(within: waitLimit) {
      try document.file.reserve(Self.reservedSize)
    }
  }

  package func load() throws -> Ledger {
    let stored = try document.load() ?? Ledger()
    let ends = [stored.attempts, stored.background].compactMap { $0?.lockout?.end }
    guard ends.contains(where: { !$0.isInSameBoot(as: now()) }) else { return stored }
    // The cap on a lockout from an earlier boot runs from first sight, so that sight is saved.
    return (try? update { _ in }) ?? stored
  }

  @discardableResult
  package func update(_ change: (inout Ledger) -> Void) throws -> Ledger {
    try document.file.folder.locked(within: waitLimit) {
      var ledger = try document.load() ?? Ledger()
      ledger.attempts.advance(to: now())
      ledger.background?.advance(to: now())
      change(&ledger)
      try document.save(ledger)
      return ledger
    }
  }

  package func status(for origin: Origin = .terminal) throws -> AttemptStatus {
    try load().status(for: origin, at: now(), under: settings)
  }

  /// Ends a lockout and restores every attempt, as root may for a user.
  package func restore() throws { try update { $0.restoreAttempts() } }
}
