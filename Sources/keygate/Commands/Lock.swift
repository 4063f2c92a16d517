import KeyGate

extension Run {
  func lock() async throws {
    try await context().lock()
    try Output.result("Locked. Gated commands need the key again.")
  }
}
