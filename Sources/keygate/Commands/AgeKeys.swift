import KeyGate
import KeyGateAge
import KeyGateInventory
import KeyGateOS
import KeyGateProof

private struct RecipientJSON: Encodable {
  let key: String
  let recipient: Nullable<String>
  let policy: Nullable<Policy>
  let backedUp: Bool
}

// `age recipient`, `identity`, `backup` and `recover`.
extension Run {
  func ageRecipient() async throws {
    let all = try await answering {
      try await prompting(context()) { try await $0.ageRecipients() }
    }
    guard !invocation.has(.json) else {
      let entries = all.map {
        RecipientJSON(
          key: $0.keyName, recipient: Nullable($0.recipient), policy: Nullable($0.policy),
          backedUp: $0.isBackedUp)
      }
      return try Output.json(["recipients": entries])
    }
    for key in all {
      guard let recipient = key.recipient, let policy = key.policy else {
        Output.note(
          "warning: \(key.keyName.quoted) is left out, so it could not decrypt. Plug it in, and run this again."
        )
        continue
      }
      try Output.result(recipient.escaped)
      Output.note("That is for \(key.keyName.quoted), with policy \(policy).")
    }
    guard all.contains(where: { !$0.isBackedUp }) else { return }
    Output.note(
      try await context().vault.exists()
        ? "note: Files for one recipient alone could be lost with that key. `keygate age backup` prevents that."
        : "note: With no vault, a file opens only with the keys that it is encrypted to.")
  }

  func ageBackup() async throws {
    let all = try await prompting(context()) { try await $0.backUpAgeIdentities() }
    let keys = all.filter { $0.recipient != nil }
    if keys.isEmpty {
      Output.note("note: No key has an age recipient yet, so there is nothing to back up.")
    }
    for key in keys where key.isBackedUp {
      try Output.success(
        "Your other keys and the recovery key open the age files of \(key.keyName.quoted).")
    }
    for key in keys where !key.isBackedUp {
      Output.note(
        "warning: Not every key opens the age files of \(key.keyName.quoted) yet. "
          + "Run this with each other key, and then once more with that one.")
    }
  }

  func ageRecover() async throws {
    let identities = try await context().recoverAgeIdentities(with: readOperand())
    Output.makeFilePrivate()
    try Output.result(identities)
    Output.note(
      "note: These decrypt your age files with no key, as in `age -d -i FILE`. Delete them afterwards."
    )
  }

  func ageIdentity() throws {
    guard !invocation.operands.isEmpty else { return try Output.result(KeyGateContext.ageIdentity) }
    let lines = try readOperand().withUnsafeBytes { textLines(of: Array($0)) }.map(\.trimmed)
    let identities = try lines.filter { $0.uppercased().hasPrefix(Fido2HmacIdentity.prefix) }.map(
      PluginIdentity.init)
    guard !identities.isEmpty else {
      throw KeyGateError(
        .invalidInput, "\(operand.quoted) holds no identity of age-plugin-fido2-hmac.",
        hint: "Give the UTF-8 file with its `\(Fido2HmacIdentity.prefix)1` line.")
    }
    for identity in identities { try Output.result(identity.text) }
  }
}

extension KeyInventory {
  /// For whoever is about to remove or forget this key. Nil unless files could be lost with it.
  func ageFilesWarning(for key: KeyRecord) -> String? {
    guard !ageCopies.missing(of: key).isEmpty else { return nil }
    return
      "warning: age and sops files that are encrypted to \(key.name.quoted) alone may no longer open, "
      + "not even with the recovery key. First plug it in, and run `keygate age backup`."
  }
}
