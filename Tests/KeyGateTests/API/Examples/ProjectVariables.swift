import KeyGate

func deployVariables(_ context: KeyGateContext, envFile: String) async throws
  -> [String: SecretBytes]
{
  let approved = try await context.authorizeCommand(
    "deploy --to staging", environment: [.prefix("staging/"), .envFile(path: envFile)])
  return Dictionary(uniqueKeysWithValues: approved.variables.map { ($0.name, $0.value) })
}
