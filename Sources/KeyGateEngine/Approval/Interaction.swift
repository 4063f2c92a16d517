import KeyGateModel
import KeyGateOS

/// A front end. It is called only on the thread that made the request.
package protocol Interaction: AnyObject {
  /// A new question begins. One command may ask several, as enrolling a spare does.
  func begin(_ request: Request)
  func report(_ progress: AuthenticationProgress)
  /// Called several times a second during a wait.
  func tick()
  func pin(for request: PINRequest, by deadline: ContinuousClock.Instant) throws -> SecretBytes
  /// Whether a person at a terminal agrees to spend one of the key's last two PIN tries.
  func confirmLastTry(for request: PINRequest, by deadline: ContinuousClock.Instant) throws -> Bool
}

extension Interaction {
  package func begin(_ request: Request) {}
  package func tick() {}
  package func confirmLastTry(for: PINRequest, by: ContinuousClock.Instant) -> Bool { false }
}
