import KeyGate
import KeyGateAge
import KeyGateOS

private struct RecipientJSON: Encodable {
  let key: String
  let recipient: Nullable<String>
  let policy: Nullable<Policy>
}

// `age recipient` and `age identity`.
extension Run {
  func ageRecipient() async throws {
    let all = try await answering {
      try await prompting(context()) { try await $0.ageRecipients() }
    }
    guard !invocation.has(.json) else {
      let entries = all.map {
        RecipientJSON(
          key: $0.keyName, recipient: Nullable($0.recipient), policy: Nullable($0.policy))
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

extension EnrolledKey {
  /// For whoever is about to remove or forget this key.
  var ageFilesWarning: String? {
    guard agePolicy != nil else { return nil }
    return
      "warning: age and sops files that are encrypted to \(name.quoted) alone will no longer open, "
      + "not even with the recovery key. First encrypt them to another key."
  }
}
