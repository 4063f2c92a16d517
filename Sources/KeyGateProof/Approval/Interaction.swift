import KeyGateOS

/// A front end. It is called only on the thread that made the request.
package protocol Interaction {
  /// A new question begins. One command may ask several, as enrolling a spare does.
  func begin(_ prompt: Prompt)
  /// Called once, before any key blinks. It throws if the person must agree first, and does not.
  func awaitConsent() throws

  func report(_ progress: AuthenticationProgress)

  func pin(for request: PINRequest, by deadline: ContinuousClock.Instant) throws -> SecretBytes
  /// Whether a person typed the last PIN, and can correct it. A program would only repeat it.
  var asksForPINAgain: Bool { get }
  /// Whether a person at a terminal agrees to spend one of the key's last two PIN tries.
  func confirmLastTry(for request: PINRequest, by deadline: ContinuousClock.Instant) throws -> Bool
}

extension Interaction {
  /// A person who sees the prompt where they made the request agrees by touching the key.
  package func awaitConsent() {}

  package var asksForPINAgain: Bool { false }
}
