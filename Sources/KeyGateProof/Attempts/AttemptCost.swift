import Synchronization

/// What one attempt costs. The caller holds the prompt lock, so no other attempt interleaves.
package final class AttemptCost: Sendable {
  /// The attempts on either side of the failure that is counted for a PIN.
  private struct Refund {
    let before: Attempts
    let after: Attempts

    func apply(to ledger: inout Ledger) { ledger.attempts.undo(from: before, to: after) }
  }

  private let attempts: AttemptLedger
  private let refund = Mutex<Refund?>(nil)
  private let isRefundForbidden = Mutex(false)

  init(_ attempts: AttemptLedger) { self.attempts = attempts }

  /// Counts a failure before a PIN leaves, so that killing the process saves nothing.
  package func countBeforeSendingPIN() throws {
    guard refund.withLock({ $0 == nil }) else { return }
    var counted: Refund?
    try attempts.update { ledger in
      let before = ledger.attempts
      ledger.attempts.fail(at: attempts.now(), under: attempts.settings)
      counted = Refund(before: before, after: ledger.attempts)
    }
    refund.withLock { $0 = counted }
  }

  /// The PIN may have been wrong, so that failure stands however the attempt ends.
  package func forbidRefund() { isRefundForbidden.withLock { $0 = true } }

  /// Takes back any failure that was counted, and lets `record` note the success.
  func succeed(_ record: (inout Ledger) -> Void) throws {
    let refund = refund.withLock { $0 }
    try attempts.update { ledger in
      refund?.apply(to: &ledger)
      record(&ledger)
    }
  }

  /// Counts or refunds the attempt, and adds the attempts left to an error that cost one.
  func fail(_ error: KeyGateError, of caller: Caller) throws -> KeyGateError {
    let refund = refund.withLock { $0 }
    let isRefusal = isRefundForbidden.withLock { $0 } || error.isRefusalByKey
    guard isRefusal || (error.cause == .missedTouch && !caller.isUnattended) else {
      if let refund { try attempts.update(refund.apply) }
      return error
    }
    let countsForEveryone = isRefusal || caller.origin == .terminal
    try attempts.update { ledger in
      if !countsForEveryone {
        refund?.apply(to: &ledger)
      } else if refund == nil {
        ledger.attempts.fail(at: attempts.now(), under: attempts.settings)
      }
      if caller.origin != .terminal {
        ledger.failInBackground(at: attempts.now(), under: attempts.settings)
      }
    }
    var counted = error
    counted.attempts = try attempts.status(for: caller.origin)
    return counted
  }
}
