import KeyGate

func suspectLines(_ context: KeyGateContext) async throws -> [String] {
  var suspects: [String] = []
  for try await line in context.log(verifying: true) where line.verdict.isFault {
    suspects.append("line \(line.number): \(line.verdict.rawValue)")
  }
  return suspects
}
