import KeyGate
import KeyGateEngine
import KeyGateOS

extension Run {
  func pamReset() throws {
    let gate = try Gate(.system(systemAccount(named: operand)))
    try gate.restoreAttempts()
    try Output.success("\(operand.quoted) is not locked out. \(try gate.attemptStatus().summary)")
  }
}
