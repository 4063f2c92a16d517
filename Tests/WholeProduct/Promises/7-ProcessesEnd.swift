/// Every process ends within a second of a signal or of its caller's going, and leaves the terminal as
/// it found it.
enum ProcessesEnd: Promise {
  static let number = 7
  /// A busy machine can cause this one by itself, so it counts only if it comes again.
  static let lateName = "ends-late"

  static func check(_ turn: Turn) throws {
    if !turn.seen.overdue.isEmpty {
      let overdue = turn.seen.overdue.joined(separator: ", ")
      breach("\(lateName)-in-\(turn.kind.name)", "These did not end in time: \(overdue).", in: turn)
    }
    var terminals = turn.seen.outcomes + (turn.seen.approver.map { [$0] } ?? [])
    if case .signalled(let signal, _) = turn.step.trouble, turn.seen.wasSignalled {
      // Nothing can tidy up after SIGKILL, and under PAM the terminal is the calling program's.
      if signal == .kill { terminals = [] }
      if case .authenticate = turn.call.intent { terminals = [] }
      if turn.outcome.status == 0 {
        breach("signal-ends-in-success", "It was cut short, but its status is 0.", in: turn)
      }
    }
    if terminals.contains(where: { !$0.hasRestoredTerminal }) {
      breach("terminal-left-changed", "The terminal's modes are not as they were.", in: turn)
    }
  }
}
