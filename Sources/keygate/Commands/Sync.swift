import KeyGate
import KeyGateOS

extension Run {
  /// It fails if a copy was left unmerged, so that a script does not take that for being in step.
  func sync() async throws -> Ending {
    let context = try context()
    let report = try await prompting(context) { try await $0.vault.sync(withFolder: operand) }
    try Output.success(report.summary)
    func note(_ text: String, _ names: [String]) {
      if !names.isEmpty {
        Output.note("note: \(text): \(names.joined(separator: ", ").shortened(to: 1000).escaped).")
      }
    }
    if !report.isNewHere {
      note("Changed here", report.receivedSecrets)
      note("Enrolled here", report.addedKeys.map(\.quoted))
    }
    note("Removed here", report.removedKeys.map(\.quoted))
    note(
      "No longer able to open the vault, until `keygate secret add-key`",
      report.droppedKeys.map(\.quoted))
    note(
      "Changed on both sides, so the other value is in `keygate secret history`",
      report.conflicts)
    for key in try await context.keys() where key.vaultPolicy == .touch && report.policy > .touch {
      Output.note(
        "warning: \(key.name.quoted) still opens the vault by touch alone. Plug it in, and run `keygate secret policy \(report.policy)`."
      )
    }
    guard !report.skippedFiles.isEmpty else { return .done }
    for file in report.skippedFiles {
      Output.note("error: \(file.name.quoted) was not merged. \(file.reason).")
    }
    Output.note(
      "hint: Changes of another machine may be missing here. Sync there, then here again. If the file is still left, delete it."
    )
    return .failed(status: 1)
  }
}

extension SyncReport {
  fileprivate var summary: String {
    let secrets = counted(secretCount, "secret")
    if isNewHere {
      let keys =
        addedKeys.isEmpty ? "" : ", and enrolled \(addedKeys.map(\.quoted).joined(separator: ", "))"
      return "Set up the vault, with \(secrets)\(keys)."
    }
    if isNewThere { return "The folder had no vault, and now has a copy with \(secrets)." }
    let received =
      receivedSecrets.isEmpty
      ? "No secret changed here" : "\(counted(receivedSecrets.count, "secret")) changed here"
    return
      "Synced \(secrets). \(received), and the folder \(hasSent ? "was brought" : "was") up to date."
  }
}
