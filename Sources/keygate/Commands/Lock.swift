import KeyGate
import KeyGateEngine
import KeyGateModel

extension Run {
  func lock() throws {
    // Broken settings must not keep a window open.
    try Gate(locations(), settings: Settings()).lock()
    try Output.result("Locked. Gated commands need the key again.")
  }
}
