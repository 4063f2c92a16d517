import KeyGate
import KeyGateOS
import KeyGateProcess

extension Run {
  /// It fails if a copy was left unmerged, so that a script does not take that for being in step.
  func sync(with folder: String?) async throws -> Ending {
    let context = try context()
    let report = try await prompting(context) {
      try await $0.vault.syncAndReport(withFolder: folder)
    }
    if report.failure == nil { try Output.success(report.summary) }
    for line in report.notesOnSecrets + report.notesOnAccess { Output.note(line) }
    noteShortenedHistories(of: report.shortenedSecrets)
    for key in try await context.keys() {
      // A flaw in a key's firmware cannot be mended, so it is not told at every sync.
      guard key.vaultPolicy == .touch || report.addedKeys.contains(key.name) else { continue }
      if let warning = key.vaultWarning { Output.note("warning: \(warning)") }
    }
    for file in report.arrivingFiles {
      Output.note("note: \(file.quoted) is still arriving. Sync again once it has.")
    }
    if let failure = report.failure { throw failure }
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

  fileprivate var notesOnSecrets: [String] {
    func names(with outcome: Outcome) -> [String] { conflicts.filter { outcomes[$0] == outcome } }
    let renames: [String] = conflicts.compactMap { name in
      guard case .renamed(let old) = outcomes[name] else { return nil }
      return "\(old) as \(name)"
    }
    let both = "note: Changed on both sides"
    return line("note: Changed here", isNewHere ? [] : receivedSecrets, limit: 1000)
      + line(
        "\(both), so the other value is in `keygate secret history`", names(with: .oneValueWon))
      + line("\(both), and not removed, though one side removed it", names(with: .removalLost))
      + line(
        "\(both), and removed. `keygate secret undo` brings back the other side's value",
        names(with: .removalWon))
      + line("\(both), and the value lives on under the name that one side gave it", renames)
      + line(
        "warning: A clock that was ahead of this one has dated these in the future, so the later change may have lost. Check them",
        misdatedConflicts)
  }

  fileprivate var notesOnAccess: [String] {
    var notes = line("note: Enrolled here", isNewHere ? [] : addedKeys.map(\.quoted))
    notes += line("note: Removed here", removedKeys.map(\.quoted))
    if !removedKeys.isEmpty {
      notes.append(
        "note: A removed key still opens older copies of the vault, and age files that were made for it. "
          + "If it is enrolled for sudo or rules here, `keygate lost` takes it out of those too."
      )
    }
    notes += line(
      "note: No longer able to open the vault, until `keygate secret add-key`",
      droppedKeys.map(\.quoted))
    if let oldPolicy {
      notes.append("note: The vault's policy is now \(policy). It was \(oldPolicy).")
    }
    return notes + lostRecoveryKeys.map(warning)
  }

  private func warning(about lost: LostRecoveryKey) -> String {
    let made = recoveryKeyDate.map { " at \(timestamp($0.timeIntervalSince1970))" } ?? ""
    let loss =
      switch lost {
      case .own:
        "This machine's recovery key no longer works. Keep the one that another machine made"
      case .anotherMachines:
        "Two machines each made a new recovery key, and the other machine's no longer works. Keep the one that was made"
      }
    return "warning: \(loss)\(made), or run `keygate secret new-recovery` and sync again."
  }

  /// Empty if there are no names.
  private func line(_ text: String, _ names: [String], limit: Int? = nil) -> [String] {
    guard !names.isEmpty else { return [] }
    let list = names.joined(separator: ", ")
    return ["\(text): \((limit.map(list.shortened) ?? list).escaped)."]
  }
}
