import KeyGateProof
import Synchronization

/// Whoever keeps the count of attempts, as far as sending a PIN concerns it.
package protocol PINCost: Sendable {
  /// Counts a failure before a PIN leaves, so that killing the process saves nothing.
  func countBeforeSendingPIN() throws
  /// The PIN may have been wrong, so that failure stands however the attempt ends.
  func forbidRefund()
}

extension AttemptCost: PINCost {}

/// Passes everything on, and notes whether a PIN try may have been spent.
final class WatchedCost: PINCost {
  private let base: any PINCost
  private let spent = Atomic(false)

  init(_ base: any PINCost) { self.base = base }

  var isSpent: Bool { spent.load(ordering: .sequentiallyConsistent) }

  func countBeforeSendingPIN() throws { try base.countBeforeSendingPIN() }

  func forbidRefund() {
    spent.store(true, ordering: .sequentiallyConsistent)
    base.forbidRefund()
  }
}
