import Synchronization

/// The cost of one attempt. The caller holds the prompt lock, so no other attempt interleaves.
final class Charge: Sendable {
  /// The attempts on either side of the charge for a PIN.
  private struct Refund {
    let before: Attempts
    let after: Attempts

    func apply(to ledger: inout Ledger) { ledger.attempts.undo(from: before, to: after) }
  }

  private let gate: Gate
  private let state = Mutex((refund: Refund?.none, isKept: false, reachedPIN: false))

  init(_ gate: Gate) { self.gate = gate }

  var reachedPIN: Bool { state.withLock { $0.reachedPIN } }
  func notePIN() { state.withLock { $0.reachedPIN = true } }

  /// Counts the attempt before a PIN leaves, so that killing the process saves nothing.
  func chargeForPIN() throws {
    var refund: Refund?
    try gate.updateLedger {
      let before = $0.attempts
      $0.attempts.fail(at: gate.now(), under: gate.settings)
      refund = Refund(before: before, after: $0.attempts)
    }
    state.withLock { $0.refund = refund }
  }

  /// The PIN may have been wrong, so the charge stands however the attempt ends.
  func keep() { state.withLock { $0.isKept = true } }

  func succeed(_ record: (inout Ledger) -> Void) throws {
    let refund = state.withLock { $0.refund }
    try gate.updateLedger {
      refund?.apply(to: &$0)
      record(&$0)
    }
  }

  /// Counts or refunds the attempt, and adds the attempts left to an error that cost one.
  func fail(_ error: KeyGateError, isUnattended: Bool) throws -> KeyGateError {
    let (refund, isKept) = state.withLock { ($0.refund, $0.isKept) }
    guard isKept || error.isRefusalByKey || (error == .timedOut && !isUnattended) else {
      if let refund { try gate.updateLedger(refund.apply) }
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
