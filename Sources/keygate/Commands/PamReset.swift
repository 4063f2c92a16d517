import KeyGate

extension Run {
  func pamReset() async throws {
    let context = KeyGateContext(systemUser: operand)
    try await context.restoreAttempts()
    let attempts = try await context.attemptStatus()
    try Output.success("\(operand.quoted) is not locked out. \(attempts.summary)")
  }
}
