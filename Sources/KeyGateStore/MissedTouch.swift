import KeyGateProof

/// Which attempts a touch that does not come in time can cost.
package enum MissedTouch: Sendable {
  case costsAnyAttempt
  /// It runs behind a terminal's foreground job, so it must not start a lockout.
  case sparesLastAttempt
  /// Its command has been refused before, so any attempt that is gone may be that command's.
  case costsOnlyFirstAttempt

  package func isFree(for origin: Origin, in store: Store) throws -> Bool {
    switch self {
    case .costsAnyAttempt: false
    case .sparesLastAttempt: try store.attempts.status(for: origin).remaining == 1
    case .costsOnlyFirstAttempt:
      try store.attempts.status(for: origin).remaining < max(store.settings.attempts, 2)
    }
  }
}
