import Glibc
import KeyGate
import KeyGateEngine
import KeyGateOS
import KeyGateVault

// `secret set`, `get`, `list` and `remove`.
extension Run {
  func secretSet() throws {
    let gate = try gate()
    let request = try request("Store the secret \(operand.quoted)", on: gate)
    try VaultContents.check(name: operand)
    try gate.checkVaultIsUsable()
    let value = try readValue()
    let replaced = try prompting {
      try gate.storePiped(value, as: operand, request, with: $0, cancellation: $1)
    }
    try Output.success(
      "\(replaced ? "Replaced" : "Stored") \(operand.quoted) (\(counted(value.count, "byte")))."
    )
    if value.last == 0x0a {
      Output.note(
        "note: The value ends in a newline, which was kept. `printf %s` pipes one without.")
    }
  }

  func secretGet() throws -> Permit {
    let gate = try gate()
    var request = try request("Print a secret", on: gate)
    request.secrets = [operand]
    let vault = try prompting { try gate.openVault(request, with: $0, cancellation: $1) }
    try show(vault.contents.value(of: operand))
    return vault.permit
  }

  private func show(_ value: SecretBytes) throws {
    guard isatty(1) == 1 else { return try Output.result(value) }
    // Only a terminal could be steered by the value, and only there is a final newline wanted.
    let lines = value.unprotectedText.unicodeScalars.split(
      separator: "\n", omittingEmptySubsequences: false)
    try Output.result(
      lines.dropLast(value.last == 0x0a ? 1 : 0).map { String($0).escaped }.joined(separator: "\n"))
  }

  func secretList() throws {
    let gate = try gate()
    let request = try request("List the secrets", on: gate)
    let names = try prompting { try gate.openVault(request, with: $0, cancellation: $1) }
      .contents.names
    guard !names.isEmpty else {
      return Output.note("The vault is empty. Add to it with `keygate secret set NAME`.")
    }
    try Output.result(names.map(\.escaped).joined(separator: "\n"))
  }

  func secretRemove() throws {
    let gate = try gate()
    let request = try request("Remove the secret \(operand.quoted)", on: gate)
    try prompting { try gate.removeSecret(operand, request, with: $0, cancellation: $1) }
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
