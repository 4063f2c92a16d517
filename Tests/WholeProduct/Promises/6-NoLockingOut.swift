/// Nothing that happens in the background, and no other user, locks the owner out of their terminal.
/// One command costs at most one attempt.
enum NoLockingOut: Promise {
  static let number = 6
  /// The default of the setting `attempts`, which no step changes.
  private static let attempts = 3

  static func check(_ turn: Turn) throws {
    for store in Store.allCases where !turn.hasDamaged(store) {
      let before = turn.before.files(of: store)
      let after = turn.after.files(of: store)
      guard !before.isLockedOut else { continue }
      let cost = (after.isLockedOut ? attempts : after.failures) - before.failures
      // Root acts for anyone.
      let commands = turn.step.calls.count {
        $0.stores.contains(store) && ($0.home ?? store).user == store.user
      }
      if cost > commands {
        let name = commands == 0 ? "costs-another-an-attempt" : "costs-several-attempts"
        breach(name, "It cost \(store.rawValue) \(cost) of \(attempts) attempts.", in: turn)
      }
      if cost > 0, case .ignored = turn.step.trouble {
        breach(
          "background-lockout", "A job that nobody saw has cost the terminal an attempt.", in: turn)
      }
    }
    checkHelpersTakeTurns(turn)
  }

  /// git, Docker and age cannot pass `--wait`, so the second of two must not fail for being second.
  private static func checkHelpersTakeTurns(_ turn: Turn) {
    let results = turn.results
    guard results.count == 2, results[1].call.isHelper, results[0].outcome.status == 0,
      results[1].outcome.status != 0
    else { return }
    breach("helper-does-not-wait", "Of two like calls of a helper, the second failed.", in: turn)
  }
}
