import KeyGateModel
import KeyGateOS

/// A front end. It is called only on the thread that made the request.
package protocol Interaction {
  /// A new question begins. One command may ask several, as enrolling a spare does.
  func begin(_ prompt: Prompt)
  func report(_ progress: AuthenticationProgress)

  func pin(for request: PINRequest, by deadline: ContinuousClock.Instant) throws -> SecretBytes
  /// Whether a person at a terminal agrees to spend one of the key's last two PIN tries.
  func confirmLastTry(for request: PINRequest, by deadline: ContinuousClock.Instant) throws -> Bool
}
