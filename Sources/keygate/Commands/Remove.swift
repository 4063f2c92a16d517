import Glibc
import KeyGate
import KeyGateInventory
import KeyGatePAMEditor
import KeyGatePrompts
import KeyGateProof

extension Run {
  func remove() async throws {
    let context = try context()
    let inventory = try await inventory(context)
    let isNamed = { (key: KeyRecord) in key.name.lowercased() == self.operand.lowercased() }
    let stored = { (key: PhysicalKey) in self.invocation.has(.system) ? key.system : key.own }
    let key = inventory.keys.first { stored($0).contains(where: isNamed) }
    let record = key.flatMap { stored($0).first(where: isNamed) }
    if let warning = record.flatMap(inventory.ageFilesWarning) { Output.note(warning) }
    if invocation.has(.system), try await isLastKeyThatPAMNeeds(in: context) {
      Output.note(
        "warning: Without this key, PAM refuses \(systemUser.quoted) wherever it needs a second "
          + "factor. Enrol another, or allow the password alone with `keygate reset`.")
    }
    let others = inventory.keys.filter { $0.ids != key?.ids && !stored($0).isEmpty }
    let isAlone = key.map(stored)?.count == 1 && !others.contains(where: \.isAttached)
    // The vault's last key is refused in any case.
    let isLastReader = record?.vault != nil && !others.flatMap(stored).contains { $0.vault != nil }
    let asksFirst = isAlone && key?.isAttached == true && !isLastReader
    if asksFirst { try confirmRemovingOnlyKeyInReach(others: others) }
    let holders = try await context.keysThatMayHoldPassword()
    let removal = try await prompting(context) { context in
      try await context.removeKey(operand) {
        if isAlone, !asksFirst { try await self.confirmRemovingOnlyKeyInReach(others: others) }
      }
    }
    try Output.success("Removed \(removal.keyName.quoted).")
    if removal.rewroteVault {
      Output.note(
        "note: The vault was encrypted again without it, but older copies and backups still open "
          + "with it. If it is in other hands, change the secrets themselves.")
      if inventory.ageCopies.items.contains(where: { $0.copy.keyID != record?.id }) {
        Output.note("note: Those copies also hold the age identities of your other keys.")
      }
    }
    if holders.contains(where: isNamed) { Output.note("warning: \(passwordWarning)") }
    if let key, let record, !invocation.has(.system) {
      try await noteWhatStillOpens(for: key, without: record, context)
    } else {
      noteOtherStore()
    }
    if try await context.keys().isEmpty, try await context.remoteKeys().isEmpty {
      Output.note("note: No key is left. Run `keygate enroll` to add one.")
    }
  }

  /// A script that has no terminal is only warned.
  private func confirmRemovingOnlyKeyInReach(others: [PhysicalKey]) throws {
    let rest = others.map(\.name.quoted).joined(separator: " or ")
    let warning =
      "\(operand.quoted) is the key that is plugged in, and no other enrolled key is. "
      + (others.isEmpty
        ? "You will have no key."
        : "You will need \(rest). If that one is lost, run `keygate lost` instead.")
    SudoTerminal.claim()
    guard !invocation.has(.yes), let terminal, terminal.isInForeground else {
      return Output.note("warning: \(warning)")
    }
    let wasHolding = isHoldingSignals
    defer { if !wasHolding { finish() } }
    guard try terminal.confirm(Output.forStore(warning), by: answerDeadline(), holdSignals()) else {
      throw KeyGateError(
        .cancelled, "The key was not removed.", hint: "`keygate list` shows your keys.")
    }
  }

  private func noteWhatStillOpens(
    for key: PhysicalKey, without removed: KeyRecord, _ context: KeyGateContext
  )
    async throws
  {
    let inventory = try await context.storedInventory()
    var places = key.own.filter { $0.id != removed.id }.map { "commands, as \($0.name.quoted)" }
    places += key.system.map { "sudo, screen lockers and rules, as \($0.name.quoted)" }
    if key.isOnServers { places.append("servers: \(PhysicalKey.serverList(of: [key]))") }
    let sshKeys = try await context.sshKeys().filter { $0.sameKey.contains(removed.id) }
    places += sshKeys.map { "whatever takes the SSH key \($0.label)" }
    if removed.ageRecipients != nil { places.append("the age files that were made for it") }
    if !places.isEmpty {
      Output.note(
        "warning: That key still opens \(places.joined(separator: "; ")). If it is lost, run `keygate lost`."
      )
    }
    // A system key that has not been seen on another of the person's keys could be on this one.
    let unplaced = inventory.provenKeys.contains { $0.own.isEmpty && !$0.system.isEmpty }
    if key.system.isEmpty, inventory.system == nil || unplaced { noteOtherStore() }
  }

  /// A key is enrolled in each store apart, and taking it out of one leaves it in the other.
  func noteOtherStore() {
    if invocation.has(.system) {
      Output.note(
        "note: The own keys of \(systemUser.quoted) are kept apart, and still approve commands and "
          + "open their secrets. To change those, run the same as that user, without --system.")
    } else if SystemKeys.hasStore {
      Output.note(
        "note: The keys for sudo, screen lockers and rules are kept apart, and still work. "
          + "`keygate list --everywhere` shows them, and `keygate lost` takes a lost key out of everything."
      )
    }
  }

  private func isLastKeyThatPAMNeeds(in context: KeyGateContext) async throws -> Bool {
    let local = try await context.keys().map(\.name)
    let remote = try await context.remoteKeys().map(\.key.name)
    let counting = local.isEmpty ? remote : local
    return counting.map { $0.lowercased() } == [operand.lowercased()] && PamFolder().hasSecondFactor
  }
}
