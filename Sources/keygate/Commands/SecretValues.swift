import Glibc
import KeyGate
import KeyGateEngine
import KeyGateOS
import KeyGateVault

// `secret set`, `get`, `list` and `remove`.
extension Run {
  func secretSet() async throws {
    let context = try context()
    try VaultContents.check(name: operand)
    try await context.vault.checkIsReady()
    let value = try readValue()
    let replaced = try await prompting(context) { try await $0.vault.store(value, as: operand) }
    try Output.success(
      "\(replaced ? "Replaced" : "Stored") \(operand.quoted) (\(counted(value.count, "byte")))."
    )
    if value.last == 0x0a {
      Output.note(
        "note: The value ends in a newline, which was kept. `printf %s` pipes one without.")
    }
  }

  func secretGet() async throws -> Permit {
    let released = try await prompting(context()) { try await $0.vault.release([operand]) }
    for value in released.secrets.values { try show(value) }
    return released.permit
  }

  private func show(_ value: SecretBytes) throws {
    guard isatty(1) == 1 else { return try Output.result(value) }
    // Only a terminal could be steered by the value, and only there is a final newline wanted.
    let lines = value.unprotectedText.unicodeScalars.split(
      separator: "\n", omittingEmptySubsequences: false)
    try Output.result(
      lines.dropLast(value.last == 0x0a ? 1 : 0).map { String($0).escaped }.joined(separator: "\n"))
  }

  func secretList() async throws {
    let names = try await prompting(context()) { try await $0.vault.names() }
    guard !names.isEmpty else {
      return Output.note("The vault is empty. Add to it with `keygate secret set NAME`.")
    }
    try Output.result(names.map(\.escaped).joined(separator: "\n"))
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
