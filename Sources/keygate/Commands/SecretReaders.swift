import KeyGate
import KeyGateEngine
import KeyGateOS
import KeyGateVault

// `secret init`, `new-recovery`, `add-key` and `recover`.
extension Run {
  func secretInit() throws {
    let gate = try gate()
    let wanted = try invocation.policy()
    let request = try request("Create the vault", on: gate, policy: wanted ?? gate.settings.policy)
    let policy = try prompting {
      try gate.createVault(
        policy: wanted, request, with: $0, cancellation: $1, deliver: deliverFirst)
    }
    Output.note("Made the vault, with policy \(policy).")
    Output.note(Self.recoveryKeyNote)
    try noteReaders(gate)
  }

  func secretNewRecovery() throws {
    let gate = try gate()
    let request = try request("Replace the recovery key", on: gate)
    guard !Output.isDiscarded else {
      throw KeyGateError(
        .invalidInput, "The new recovery key would go to /dev/null, so the old one was kept.",
        hint: "Send it to a file: `keygate secret new-recovery > recovery.txt`.")
    }
    try prompting {
      try gate.renewRecoveryKey(request, with: $0, cancellation: $1) { recoveryKey in
        terminal?.clearStatus()
        return try Output.keepsake(recoveryKey, patience: gate.waitLimit)
      }
    }
    Output.note("Replaced the recovery key. The old one opens only older copies of the vault.")
    Output.note(Self.recoveryKeyNote)
  }

  func secretAddKey() throws {
    let gate = try gate()
    let request = try request("Open the vault to add a key", on: gate)
    let name = try prompting { try gate.addKeyToVault(request, with: $0, cancellation: $1) }
    try Output.success("\(name.quoted) now opens the vault.")
    try noteReaders(gate)
  }

  func secretRecover() throws {
    let gate = try gate()
    let request = try request("Add this key to the vault", on: gate)
    let file = try readOperand()
    let result = try prompting {
      try gate.recoverVault(with: file, request, with: $0, cancellation: $1, shouldDrop: shouldDrop)
    }
    try Output.success("\(result.keyName.quoted) now opens the vault.")
    if !result.dropped.isEmpty {
      Output.note(
        "note: Dropped \(Self.describe(result.dropped)). "
          + "Older copies of the vault still open with a dropped key.")
    }
    try noteReaders(gate)
  }

  private func shouldDrop(_ readers: [AbsentReader]) throws -> Bool {
    guard !invocation.has(.keep) else { return false }
    guard !invocation.has(.yes), let terminal else { return true }
    let question = "This drops \(Self.describe(readers)). A dropped key no longer opens the vault."
    guard try terminal.confirm(question, by: answerDeadline(), holdSignals()) else {
      throw KeyGateError(
        .cancelled, "The vault was left as it is.",
        hint: "To keep the keys that are enrolled on another machine, add --keep.")
    }
    return true
  }

  private static func describe(_ readers: [AbsentReader]) -> String {
    "\(counted(readers.count, "key")) not enrolled here: "
      + readers.map(\.label).joined(separator: ", ")
  }

  private static let recoveryKeyNote =
    "note: The recovery key went to stdout, this once, and no copy is kept. It opens every secret "
    + "with no security key, so store it off this machine."

  /// With no older key to fall back on, a reader that is merely slow is trusted to read it.
  private func deliverFirst(_ recoveryKey: SecretBytes) throws {
    terminal?.clearStatus()
    _ = try Output.keepsake(recoveryKey, patience: WaitLimit(timeout: .seconds(2)))
  }

  private func noteReaders(_ gate: Gate) throws {
    let keys = try gate.listKeys()
    for warning in keys.compactMap(\.vaultWarning) { Output.note("warning: \(warning)") }
    for key in keys where !key.opensVault {
      Output.note(
        key.abilities.contains(.secrets)
          ? "note: \(key.name.quoted) cannot open the vault yet. Add it with `keygate secret add-key`."
          : "note: \(key.name.quoted) cannot open the vault: its credential has no hmac-secret.")
    }
  }
}

extension EnrolledKey {
  var vaultWarning: String? {
    guard opensVaultUnverified else { return nil }
    return
      "\(name.quoted) gives the same secret with and without its PIN. Whoever has this key and "
      + "your files can open the vault with no PIN. Use a key with CTAP 2.1 firmware for that protection."
  }
}
