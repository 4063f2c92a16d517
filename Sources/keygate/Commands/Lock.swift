import KeyGate

extension Run {
  func lock() async throws {
    try await context().lock()
    try Output.result("Locked. Gated commands and secrets need the key again.")
  }
}
