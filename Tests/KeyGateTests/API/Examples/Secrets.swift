import KeyGate

func deployToken(_ context: KeyGateContext) async throws -> SecretBytes {
  try await context.vault.get("prod/TOKEN", localizedReason: "Deploy the site")
}
