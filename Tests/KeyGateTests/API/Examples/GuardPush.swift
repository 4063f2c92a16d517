import KeyGate

func guardPush(_ context: KeyGateContext) async throws -> String? {
  try await context.wrappers.install(Wrapper("git", when: ["push"]))
  return try await context.wrappers.pathAdvice(for: "git")
}
