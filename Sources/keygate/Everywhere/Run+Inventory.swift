import KeyGate
import KeyGateInventory

extension Run {
  /// Asks the attached keys which credentials they hold. It takes no touch, so nothing is shown.
  func inventory(_ context: KeyGateContext) async throws -> KeyInventory {
    defer { finish() }
    try holdSignals()
    return try await context.inventory()
  }
}
