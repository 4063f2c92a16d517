import Glibc
import KeyGateAge
import KeyGateCrypto
import KeyGateOS
import KeyGateProcess
import KeyGateProof

/// The plugin's side of https://c2sp.org/age-plugin. age sends its commands, and then answers ours.
///
/// Prompts and PINs go where they do for any request. With no terminal, age prints the prompt, since
/// it discards a plugin's stderr. It never sees a PIN.
// Unchecked because the request's thread and the command's take turns.
package final class AgePlugin: @unchecked Sendable {
  private var input = InputLines()
  private var commands: [AgeStanza] = []

  package init() throws {
    while true {
      guard let command = try receive() else {
        throw KeyGateError(
          .invalidInput, "This is not age's plugin protocol.",
          hint:
            "Have age call it: `age -d -i FILE`, with the output of `keygate age identity` in FILE."
        )
      }
      if command.type == "done" { return }
      commands.append(command)
    }
  }

  private var identities: [PluginIdentity] {
    get throws {
      try commands.filter { $0.type == "add-identity" }.map {
        try PluginIdentity($0.arguments.first ?? "")
      }
    }
  }

  /// `fileKey` gets the stanzas of one file, and returns its key if one of the identities opens it.
  package func decrypt(
    with fileKey: @Sendable ([AgeStanza], [PluginIdentity]) async throws -> SecretBytes?
  ) async throws {
    var files: [String: [AgeStanza]] = [:]
    for command in commands where command.type == "recipient-stanza" && command.arguments.count > 1
    {
      let stanza = AgeStanza(
        command.arguments[1], Array(command.arguments.dropFirst(2)), body: command.body)
      files[command.arguments[0], default: []].append(stanza)
    }
    let identities = try identities
    for (file, stanzas) in files.sorted(by: { $0.key < $1.key }) {
      if let fileKey = try await fileKey(stanzas, identities) {
        try send(AgeStanza("file-key", [file], body: fileKey.withUnsafeBytes(Array.init)))
      }
    }
  }

  /// `age -e -i` encrypts to an identity. The file gets plain stanzas, one for each key.
  package func encrypt(to recipients: @Sendable () async throws -> [AgeRecipient]) async throws {
    guard try identities.allSatisfy({ $0 == .enrolledKeys }),
      !commands.contains(where: { $0.type == "add-recipient" })
    else {
      throw KeyGateError(
        .usage, "KeyGate only decrypts for age-plugin-fido2-hmac.",
        hint: "Encrypt to the output of `keygate age recipient`.")
    }
    let keys = try await recipients()
    for key in keys where key.recipient == nil {
      try send(
        message:
          "\(key.keyName.quoted) will not decrypt this. Plug it in, and run `keygate age recipient`."
      )
    }
    for (file, command) in commands.filter({ $0.type == "wrap-file-key" }).enumerated() {
      for recipient in keys.compactMap(\.recipient) {
        guard let wrapped = try X25519Identity.wrap(SecretBytes(command.body), for: recipient)
        else {
          throw KeyGateError(
            .invalidInput, "Nothing can be encrypted to \(recipient.quoted).",
            hint: "Restore keys.json from a backup.")
        }
        let stanza = AgeStanza(wrapped)
        try send(
          AgeStanza(
            "recipient-stanza", [String(file), stanza.type] + stanza.arguments, body: stanza.body))
      }
    }
  }

  package func send(message: String) throws {
    try send(AgeStanza("msg", body: Array(message.utf8)))
  }

  /// age may end this process as soon as it has an error, or the last word.
  package func send(_ command: AgeStanza) throws {
    try writeAll(command.text, to: STDOUT_FILENO)
    if command.type != "done" { _ = try receive() }
  }

  private func receive() throws -> AgeStanza? {
    try AgeStanza { try input.next()?.unprotectedText }
  }
}
