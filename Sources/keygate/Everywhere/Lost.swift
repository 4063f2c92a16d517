import KeyGate
import KeyGateInventory
import KeyGateKeys
import KeyGateStore

extension Run {
  func lost() async throws -> Ending { try await LostKeys(self).takeOut() }
}

/// `keygate lost`. Names decide nothing here: a key stays because it signed, or because the person
/// said that it is not lost.
@CommandActor
private final class LostKeys {
  private let run: Run
  private let system: SystemSide
  private var context: KeyGateContext
  /// The ids of the credentials on the keys that were shown.
  private var shown = Set<String>()
  /// The ids of the removed keys that an earlier run has dealt with.
  private var reported = Set<String>()
  private var failures: [KeyGateError] = []

  init(_ run: Run) throws {
    self.run = run
    system = try SystemSide(run)
    context = try run.context()
    guard run.invocation.has(.yes) || run.terminal != nil else {
      throw KeyGateError(
        .usage, "There is no terminal to ask about each key on.",
        hint: "Plug in every key that you still have, and add --yes to keep just those.")
    }
  }

  func takeOut() async throws -> Ending {
    if !run.invocation.has(.system) { try await context.lock() }
    // Without sudo, the person's own store can still be made safe.
    do { context = try await system.informedContext() } catch  where !run.invocation.has(.system) {
      try note(failure: error)
      context.host.systemKeys = SystemKeys.none
    }
    let notes = try await context.keyNotes()
    reported = Set(notes.reported)
    var inventory = try await look()
    let chosen =
      run.invocation.has(.yes) ? try unattached(in: inventory) : try await ask(&inventory)

    let enrolled = inventory.provenKeys.flatMap(\.enrolled).map(\.id)
    // What an earlier run took out is finished and reported now. What it did not is decided anew.
    let ids = chosen.union(Set(notes.beingRemoved).subtracting(enrolled))
    try await context.updateKeyNotes { $0.beingRemoved = ids.sorted() }
    var report = LostReport(inventory, lost: ids, shown: shown)
    if run.invocation.has(.system) {
      report.sealingCommand = run.sealingCommand
    } else {
      report.sshKeys = try await context.sshKeys()
    }

    if !run.invocation.has(.system) { report.own = try await removeFromOwnStore(ids) }
    let ownIDs = inventory.provenKeys.flatMap { $0.own + $0.retired }.map(\.id)
    try await removeFromSystem(ids.subtracting(ownIDs))
    if !run.invocation.has(.system) { try await context.lock() }

    for line in report.lines(isWhole: failures.isEmpty) { try Output.result(line) }
    guard let failure = failures.first else {
      guard report.own?.vaultObstacle == nil else { return .failed(status: 1) }
      try await context.updateKeyNotes { notes in
        notes.beingRemoved = []
        notes.reported = Set(notes.reported).union(ids.intersection(ownIDs)).sorted()
      }
      return .done
    }
    for failure in failures { Output.report(failure) }
    Output.note(
      "warning: A lost key may still open what that part covers. Run `keygate lost` again.")
    return .failed(status: failure.exitStatus)
  }

  /// Asks the attached keys which credentials they hold.
  private func look() async throws -> KeyInventory {
    let enrolled = try await context.storedInventory().provenKeys.flatMap(\.enrolled).map(\.id)
    let wanted = Set(enrolled).subtracting(shown)
    let inventory = try await run.prompting(context) { try await $0.inventory(proving: wanted) }
    // A key that cannot be asked must not be taken for a lost one.
    if let failure = inventory.devices.compactMap(\.failure).mostTelling { throw failure }
    if inventory.provenKeys.isEmpty { throw failures.first ?? .nothingEnrolled }
    shown.formUnion(inventory.provenKeys.filter(\.isAttached).flatMap(\.ids))
    if !run.invocation.has(.system) { shown.formUnion(try await context.attachedSSHKeys()) }
    return inventory
  }

  /// A key that `remove`, `reset` or a sync took out may be lost too, and leave things to do.
  private func credentialsInQuestion(of key: PhysicalKey) -> [String] {
    key.enrolled.map(\.id) + key.retired.map(\.id).filter { !reported.contains($0) }
  }

  private func unshown(in inventory: KeyInventory) -> [PhysicalKey] {
    inventory.provenKeys.filter {
      !credentialsInQuestion(of: $0).isEmpty && shown.isDisjoint(with: $0.ids)
    }
  }

  private func hasShownAKey(in inventory: KeyInventory) -> Bool {
    inventory.provenKeys.contains { !$0.enrolled.isEmpty && !shown.isDisjoint(with: $0.ids) }
  }

  private func unattached(in inventory: KeyInventory) throws -> Set<String> {
    guard hasShownAKey(in: inventory) else {
      throw KeyGateError(
        inventory.devices.isEmpty ? .noKey : .keyNotEnrolled,
        "No enrolled key is attached, so --yes would take out every key. No key was removed.",
        hint: "Plug in the keys that you still have. If you have none, run this without --yes.")
    }
    return Set(unshown(in: inventory).flatMap { credentialsInQuestion(of: $0) })
  }

  /// The ids of the credentials that the person says are lost.
  private func ask(_ inventory: inout KeyInventory) async throws -> Set<String> {
    let terminal = try run.foregroundTerminal()
    var answers: [String: Bool] = [:]
    var announced = Set<String>()
    while true {
      for key in inventory.provenKeys
      where key.isAttached && !key.enrolled.isEmpty && announced.isDisjoint(with: key.ids) {
        terminal.line("\(key.name.quoted) is here, and stays.", .good)
        announced.formUnion(key.ids)
      }
      guard let key = unshown(in: inventory).first(where: { $0.ids.isDisjoint(with: answers.keys) })
      else { break }
      terminal.line("\n\(LostReport.describe(key)) If you have it, plug it in and press Enter.")
      switch try run.ask("Is it lost? [y/n] ", on: terminal).lowercased() {
      case "y", "yes": for id in key.ids { answers[id] = true }
      case "n", "no": for id in key.ids { answers[id] = false }
      default: inventory = try await look()
      }
    }
    let others = unshown(in: inventory)
    let lost = others.filter { key in key.ids.contains { answers[$0] == true } }
    let staying = inventory.provenKeys.filter { key in !lost.contains { $0.ids == key.ids } }
    let counts = { (key: PhysicalKey) in
      !(self.run.invocation.has(.system) ? key.enrolled : key.own).isEmpty
    }
    if lost.contains(where: counts), !staying.contains(where: counts) {
      let question = "This takes out every key. A vault then opens only with its recovery key."
      guard try run.confirm(question, on: terminal) else { throw KeyGateError.cancelled }
    }
    return Set(lost.flatMap { credentialsInQuestion(of: $0) })
  }

  /// Nil if it failed in a way that need not keep the system store from being made safe.
  private func removeFromOwnStore(_ ids: Set<String>) async throws -> LostKeyRemoval? {
    do {
      return try await run.prompting(context) { context in
        try await context.removeLostKeys(ids) { try await self.isLost($0) }
      }
    } catch let error as KeyGateError where !error.isPersonsRefusal {
      try note(failure: error)
      return nil
    }
  }

  private func isLost(_ reader: AbsentReader) throws -> Bool {
    guard !run.invocation.has(.yes), let terminal = run.terminal else { return true }
    let question =
      "The vault also opens for \(reader.label), which is not enrolled here. This takes it out."
    return try terminal.confirm(question, by: run.answerDeadline(), run.holdSignals())
  }

  private func removeFromSystem(_ ids: Set<String>) async throws {
    do {
      if !ids.isEmpty { try await system.perform(.systemRemove, ids.sorted()) }
      guard failures.isEmpty, !run.invocation.has(.system) else { return }
      let now = ids.isEmpty ? context : try await system.informedContext()
      try await system.matchNames(in: now.storedInventory())
    } catch { try note(failure: error) }
  }

  private func note(failure: any Error) throws {
    let error = KeyGateError(failure)
    guard error.code != .cancelled else { throw error }
    failures.append(error)
  }
}
