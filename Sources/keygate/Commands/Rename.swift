import KeyGate
import KeyGateOS

extension Run {
  func rename() throws {
    let newName = invocation.operands[1]
    try gate().rename(operand, to: newName)
    try Output.success("Renamed \(operand.quoted) to \(newName.quoted).")
  }
}
