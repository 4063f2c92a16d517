import Glibc
import KeyGate
import KeyGateInventory

extension Run {
  func rename() async throws {
    let newName = invocation.operands[1]
    let context = try context()
    try await context.renameKey(operand, to: newName)
    try Output.success("Renamed \(operand.quoted) to \(newName.quoted).")
    guard !invocation.has(.system) else {
      return Output.note(
        "note: Its owner's own name for it stays. Renaming it as that user changes both.")
    }
    // The key has its name here, so trouble with the other store is only told.
    do { try await renameForSystem(newName, context) } catch {
      Output.note("warning: For sudo, it may still have its old name. \(KeyGateError(error))")
    }
  }

  /// It calls sudo only for a key that is known to be in the system store too.
  private func renameForSystem(_ name: String, _ context: KeyGateContext) async throws {
    guard SystemKeys.hasStore else { return }
    let inventory = try await inventory(context)
    guard inventory.system != nil else {
      if SystemKeys.isInUse {
        Output.note(
          "note: For sudo, it keeps its name. `keygate list --everywhere` says how to change that.")
      }
      return
    }
    guard let key = inventory.keys.first(where: { $0.own.map(\.name).contains(name) }),
      !key.system.isEmpty, !key.system.map(\.name).contains(name)
    else { return }
    guard !key.isMatchedByName else {
      return Output.note(
        "note: To rename it for sudo too, plug it in and run `keygate rename NAME NAME`.")
    }
    try await SystemSide(self).matchNames(in: inventory)
  }
}
