import Synchronization

/// The cost of one attempt. The caller holds the prompt lock, so no other attempt interleaves.
final class Charge: Sendable {
  /// More than a ledger of 64 keys takes.
  private static let ledgerSize = 16384

  private let gate: Gate
  private let state = Mutex((refund: Attempts?.none, isKept: false, reachedPIN: false))

  init(_ gate: Gate) { self.gate = gate }

  var reachedPIN: Bool { state.withLock { $0.reachedPIN } }
  func notePIN() { state.withLock { $0.reachedPIN = true } }

  /// Refuses, before any key is asked, when a failure could not be counted.
  func prepare() throws {
    let ledger = gate.locations.ledger
    try ledger.folder.locked { try ledger.reserve(Self.ledgerSize) }
  }

  /// Counts the attempt before a PIN leaves, so that killing the process saves nothing.
  func chargeForPIN() throws {
    var before: Attempts?
    try gate.updateLedger {
      before = $0.attempts
      $0.attempts.fail(at: gate.now(), under: gate.settings)
    }
    state.withLock { $0.refund = before }
  }

  /// The PIN may have been wrong, so the charge stands however the attempt ends.
  func keep() { state.withLock { $0.isKept = true } }

  func succeed(_ record: (inout Ledger) -> Void) throws {
    let refund = state.withLock { $0.refund }
    try gate.updateLedger {
      if let refund { $0.attempts = refund }
      record(&$0)
    }
  }

  /// Counts or refunds the attempt, and adds the attempts left to an error that cost one.
  func fail(_ error: KeyGateError, isUnattended: Bool) throws -> KeyGateError {
    let (refund, isKept) = state.withLock { ($0.refund, $0.isKept) }
    guard isKept || error.isRefusalByKey || (error.code == .timedOut && !isUnattended) else {
      if let refund { try gate.updateLedger { $0.attempts = refund } }
      return error
    }
    if refund == nil {
      try gate.updateLedger { $0.attempts.fail(at: gate.now(), under: gate.settings) }
    }
    var counted = error
    counted.attempts = try gate.attemptStatus()
    return counted
  }
}

extension KeyGateError {
  /// The key gave a verdict, and it was not a valid yes.
  var isRefusalByKey: Bool {
    [.declined, .wrongPIN, .fingerprintMismatch, .invalidAssertion, .counterWentBack].contains(code)
  }
}
