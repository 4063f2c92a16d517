import KeyGate
import KeyGateOS

// `secret init`, `new-recovery`, `add-key` and `recover`.
extension Run {
  func secretInit() async throws {
    let context = try context()
    try await prompting(context) { context in
      try await context.vault.create(policy: context.policy) { recoveryKey in
        // With no older key to fall back on, a reader that is merely slow is trusted to read it.
        _ = try self.deliver(recoveryKey, patience: WaitLimit(timeout: .seconds(2)))
      }
    }
    let keys = try await context.keys()
    if let policy = keys.compactMap(\.vaultPolicy).first {
      Output.note("Made the vault, with policy \(policy).")
    }
    Output.note(Self.recoveryKeyNote)
    noteReaders(among: keys)
  }

  func secretNewRecovery() async throws {
    let context = try context()
    let settings = try await context.settings()
    guard !Output.isDiscarded else {
      throw KeyGateError(
        .invalidInput, "The new recovery key would go to /dev/null, so the old one was kept.",
        hint: "Send it to a file: `keygate secret new-recovery > recovery.txt`.")
    }
    let patience = WaitLimit(
      timeout: context.timeout ?? settings.timeout, cancellation: context.host.cancellation)
    try await prompting(context) { context in
      try await context.vault.replaceRecoveryKey { try self.deliver($0, patience: patience) }
    }
    Output.note("Replaced the recovery key. The old one opens only older copies of the vault.")
    Output.note(Self.recoveryKeyNote)
  }

  func secretAddKey() async throws {
    let context = try context()
    let name = try await prompting(context) { try await $0.vault.addKey() }
    try Output.success("\(name.quoted) now opens the vault.")
    noteReaders(among: try await context.keys())
  }

  func secretRecover() async throws {
    let context = try context()
    let file = try readOperand()
    let result = try await prompting(context) { context in
      try await context.vault.recover(with: file) { try await self.shouldDrop($0) }
    }
    try Output.success("\(result.keyName.quoted) now opens the vault.")
    if !result.dropped.isEmpty {
      Output.note(
        "note: Dropped \(Self.describe(result.dropped)). "
          + "Older copies of the vault still open with a dropped key.")
    }
    noteReaders(among: try await context.keys())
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

  /// Prints the recovery key from the library's thread, and says whether it has been read.
  private nonisolated func deliver(_ recoveryKey: SecretBytes, patience: WaitLimit) throws -> Bool {
    let result = CommandActor.waitFor(through: try Mailbox()) {
      self.terminal?.clearStatus()
      return Result { try Output.onlyCopy(recoveryKey, patience: patience) }
    }
    return try result.get()
  }

  private func noteReaders(among keys: [EnrolledKey]) {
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
