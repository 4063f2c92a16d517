import KeyGate

extension Run {
  func rename() async throws {
    let newName = invocation.operands[1]
    try await context().renameKey(operand, to: newName)
    try Output.success("Renamed \(operand.quoted) to \(newName.quoted).")
  }
}
