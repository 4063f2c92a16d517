import KeyGate
import KeyGateOS
import KeyGatePAMEditor
import KeyGateStore

extension Run {
  func pamDisable() throws {
    let service = invocation.operands.first
    guard invocation.has(.all) == (service == nil) else {
      throw invocation.misuse("Give either SERVICE or --all.")
    }
    try Account.requireRoot()
    let setup = PamSetup()
    let changes = try service.map(setup.changes(disabling:)) ?? setup.changesDisablingAll()
    // Before any output, so that a closed terminal cannot stand in the way of recovery.
    try setup.apply(changes)
    try show(changes, in: setup.folder)

    if let use = setup.folder.uses.first(where: { service == nil || $0.service == service }) {
      throw KeyGateError(
        .conflict,
        "\(setup.folder.path(of: use.service)) still calls \(PamMode.module), on line \(use.line.number).",
        hint:
          "KeyGate did not write that line and cannot tell what relies on it. Remove it by hand.")
    }
    let names = changes.map(\.service.escaped).joined(separator: ", ")
    try changes.isEmpty
      ? Output.result(
        "KeyGate is not enabled\(service.map { " for " + $0 } ?? ""). Nothing was changed.")
      : Output.success("Disabled KeyGate for \(names).")
    let lines = changes.flatMap(\.before.keyGateLines)
    if lines.contains(where: \.unsealsPassword), !setup.folder.unsealsPassword {
      Output.note(
        "note: Sealed passwords are kept. `sudo keygate pam keyring --forget` deletes yours.")
    }
  }
}
