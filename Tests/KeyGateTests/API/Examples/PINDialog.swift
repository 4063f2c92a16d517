import KeyGate

struct PINDialog: PINPrompt {
  /// Shows a password field, and returns nil if the person closes it.
  let ask: @Sendable (String) async -> SecretBytes?

  func pin(for request: PINRequest, by: ContinuousClock.Instant) async throws -> SecretBytes {
    let question = "PIN for \(request.keyName) (\(request.triesLeft) tries left)"
    guard let pin = await ask(question) else { throw CancellationError() }
    return pin
  }
}

func verifyOwner(_ context: KeyGateContext, with dialog: PINDialog) async throws {
  var context = context
  context.pinPrompt = dialog
  try await context.evaluatePolicy(.verify, localizedReason: "Show the card number")
}
