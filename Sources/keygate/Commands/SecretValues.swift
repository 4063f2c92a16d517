import Glibc
import KeyGate
import KeyGateAgent
import KeyGateOS
import KeyGatePrompts
import KeyGateStore
import KeyGateVault

// `secret set`, `get`, `generate`, `list`, `rename` and `remove`.
extension Run {
  func secretSet() async throws {
    let context = try context()
    try VaultContents.check(name: operand)
    try await context.vault.checkIsReady()
    let value = try readValue()
    let stored = try await prompting(context) {
      try await $0.vault.storeAndReport(value, as: operand)
    }
    try report(stored, size: counted(value.count, "byte"))
    if value.last == 0x0a {
      Output.note(
        "note: The value ends in a newline, which was kept. `printf %s` pipes one without.")
    }
  }

  func secretGenerate() async throws {
    let length = try invocation.number(.length) ?? 32
    let value = try Vault.randomValue(length: length)
    let stored = try await prompting(context()) {
      try await $0.vault.storeAndReport(value, as: operand)
    }
    try report(stored, size: "\(length) random letters and digits")
  }

  private func report(_ stored: StoredSecrets, size: String) throws {
    let replaced = !stored.replaced.isEmpty
    try Output.success("\(replaced ? "Replaced" : "Stored") \(operand.quoted) (\(size)).")
    if replaced { Output.note("note: `keygate secret undo \(operand)` brings the old value back.") }
    noteShortenedHistories(of: stored.shortened)
  }

  func secretGet() async throws -> Permit {
    let released = try await prompting(context()) { try await $0.vault.release([operand]) }
    for value in released.secrets.values { try show(value) }
    return released.permit
  }

  /// Prints secret bytes as they are, but escaped on a terminal.
  func show(_ value: SecretBytes) throws {
    guard isatty(1) == 1 else { return try Output.result(value) }
    // Only a terminal could be steered by the value, and only there is a final newline wanted.
    let lines = value.unprotectedText.unicodeScalars.split(
      separator: "\n", omittingEmptySubsequences: false)
    try Output.result(
      lines.dropLast(value.last == 0x0a ? 1 : 0).map { String($0).escaped }.joined(separator: "\n"))
  }

  func secretList() async throws {
    let prefix = invocation.operands.first ?? ""
    let names = try await answering {
      guard invocation.has(.leased) else {
        return try await prompting(context()) { try await $0.vault.names(withPrefix: prefix) }
      }
      let leased = try await context().remembered().leases.filter(\.servesThisProcess).flatMap(
        \.secrets)
      return Set(leased).filter { $0.hasPrefix(prefix) && $0 != SecretPattern.ageFiles }.sorted()
    }
    if invocation.has(.json) {
      try Output.json(["secrets": names])
    } else if !names.isEmpty {
      try Output.result(names.map(\.escaped).joined(separator: "\n"))
    } else if invocation.has(.leased) {
      Output.note("No lease gives this terminal such a secret.")
    } else if prefix.isEmpty {
      Output.note("The vault is empty. Add to it with `keygate secret set NAME`.")
    } else {
      Output.note("No secret's name starts with \(prefix.quoted).")
    }
  }

  func secretRename() async throws {
    let new = invocation.operands[1]
    try await prompting(context()) { try await $0.vault.rename(operand, to: new) }
    try Output.success("Renamed \(operand.quoted) to \(new.quoted).")
  }

  func secretRemove() async throws {
    try await prompting(context()) { try await $0.vault.remove(operand) }
    try Output.success("Removed \(operand.quoted).")
  }

  private func readValue() throws -> SecretBytes {
    guard isatty(0) == 1, let terminal else {
      return try SecretBytes(
        reading: 0, named: "The value", limit: VaultContents.valueLimit, timeout: timeout())
    }
    SudoTerminal.claim()
    guard
      let typed = try terminal.ask(
        "Value of \(operand) (hidden): ", echo: false, by: answerDeadline(),
        holdSignals()),
      // A terminal silently cuts a line at 4,095 bytes.
      !typed.hasMore, (1..<4095).contains(typed.line.count)
    else {
      throw KeyGateError(
        .invalidInput, "The prompt takes one line of 1 to 4,094 bytes, so nothing was stored.",
        hint: "Pipe any other value in: `keygate secret set \(operand) < FILE`.")
    }
    return typed.line
  }
}
