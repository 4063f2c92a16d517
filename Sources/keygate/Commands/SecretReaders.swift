import Glibc
import KeyGate

// `secret init`, `new-recovery`, `add-key` and `recover`.
extension Run {
  func secretInit() throws {
    let gate = try gate()
    let wanted = try invocation.policy()
    let request = try request("Create the vault", on: gate, policy: wanted ?? gate.settings.policy)
    let policy = try prompting {
      try gate.createVault(policy: wanted, request, with: $0, cancellation: $1, deliver: deliver)
    }
    Output.note("Made the vault, with policy \(policy).")
    Output.note(Self.recoveryKeyNote)
    try noteOutsiders(gate)
  }

  func secretNewRecovery() throws {
    let gate = try gate()
    let request = try request("Replace the recovery key", on: gate)
    try prompting {
      try gate.renewRecoveryKey(request, with: $0, cancellation: $1, deliver: deliver)
    }
    Output.note("Replaced the recovery key. The old one opens only older copies of the vault.")
    Output.note(Self.recoveryKeyNote)
  }

  func secretAddKey() throws {
    let gate = try gate()
    let request = try request("Open the vault to add a key", on: gate)
    let name = try prompting { try gate.addKeyToVault(request, with: $0, cancellation: $1) }
    try Output.success("\(name.quoted) now opens the vault.")
    try noteOutsiders(gate)
  }

  func secretRecover() throws {
    let gate = try gate()
    let request = try request("Add this key to the vault", on: gate)
    let file = try SecretBytes(contentsOf: operand == "-" ? "/dev/stdin" : operand, cancellation())
    let result = try prompting {
      try gate.recoverVault(with: file, request, with: $0, cancellation: $1)
    }
    try Output.success("\(result.keyName.quoted) now opens the vault.")
    if result.droppedReaders > 0 {
      Output.note(
        "note: Dropped \(counted(result.droppedReaders, "key")) no longer enrolled here. "
          + "Older copies of the vault still open with a dropped key.")
    }
    try noteOutsiders(gate)
  }

  private static let recoveryKeyNote =
    "note: The recovery key went to stdout, this once, and no copy is kept. It opens every secret "
    + "with no security key, so store it off this machine."

  /// A file on stdout is made private, and reaches the disk before the vault does.
  private func deliver(_ recoveryKey: SecretBytes) throws {
    terminal?.clearStatus()
    var file = stat()
    if fstat(1, &file) == 0, file.st_mode & S_IFMT == S_IFREG { fchmod(1, file.st_mode & 0o700) }
    try Output.result(recoveryKey)
    fsync(1)
  }

  private func noteOutsiders(_ gate: Gate) throws {
    for key in try gate.listKeys() where !key.opensVault {
      Output.note(
        key.abilities.contains(.secrets)
          ? "note: \(key.name.quoted) cannot open the vault yet. Add it with `keygate secret add-key`."
          : "note: \(key.name.quoted) cannot open the vault: its credential has no hmac-secret.")
    }
  }
}
