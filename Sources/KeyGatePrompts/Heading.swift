import KeyGateProof

/// A request's lines. They wait until there is something to wait for, so an instant refusal stays short.
package struct Heading {
  private var lines: [String] = []
  private var isDue = false

  package init() {}

  package mutating func begin(_ prompt: Prompt) {
    lines = prompt.lines
    isDue = true
  }

  /// The lines, unless they have been taken since the request began. With `again`, even then.
  package mutating func take(again: Bool = false) -> [String] {
    defer { isDue = false }
    return isDue || again ? lines : []
  }
}

/// Follows a lockout's countdown, of which only a spinner can show every second.
struct Countdown {
  private var isRunning = false

  /// Whether `progress` only goes on with it.
  mutating func isRepeat(_ progress: AuthenticationProgress) -> Bool {
    let wasRunning = isRunning
    isRunning = if case .lockedOut = progress { true } else { false }
    return wasRunning && isRunning
  }
}
