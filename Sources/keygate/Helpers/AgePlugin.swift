import Glibc
import KeyGate
import KeyGateCrypto
import KeyGateOS
import KeyGateVault

/// The plugin's side of https://c2sp.org/age-plugin. age sends its commands, and then answers ours.
///
/// Prompts and PINs go where they do for any request. With no terminal, age prints the prompt, since
/// it discards a plugin's stderr. It never sees a PIN.
@CommandActor
private final class AgePlugin {
  private var input = InputLines()
  private var commands: [AgeStanza] = []

  init() throws {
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

  func decrypt(_ run: Run) async throws {
    var files: [String: [AgeStanza]] = [:]
    for command in commands where command.type == "recipient-stanza" && command.arguments.count > 1
    {
      let stanza = AgeStanza(
        command.arguments[1], Array(command.arguments.dropFirst(2)), body: command.body)
      files[command.arguments[0], default: []].append(stanza)
    }
    let identities = try identities
    for (file, stanzas) in files.sorted(by: { $0.key < $1.key }) {
      let fileKey = try await run.prompting(run.context()) { context in
        var context = context
        // age may have other identities to try.
        context.waitsForKey = false
        return try await context.ageFileKey(from: stanzas, for: identities)
      }
      if let fileKey {
        try send(AgeStanza("file-key", [file], body: fileKey.withUnsafeBytes(Array.init)))
      }
    }
  }

  /// `age -e -i` encrypts to an identity. The file gets plain stanzas, one for each key.
  func encrypt(_ run: Run) async throws {
    guard try identities.allSatisfy({ $0 == .enrolledKeys }),
      !commands.contains(where: { $0.type == "add-recipient" })
    else {
      throw KeyGateError(
        .usage, "KeyGate only decrypts for age-plugin-fido2-hmac.",
        hint: "Encrypt to the output of `keygate age recipient`.")
    }
    let keys = try await run.prompting(run.context()) { try await $0.ageRecipients() }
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

  func send(message: String) throws {
    try send(AgeStanza("msg", body: Array(message.utf8)))
  }

  /// age may end this process as soon as it has an error, or the last word.
  func send(_ command: AgeStanza) throws {
    try Output.result(command.text, ending: "")
    if command.type != "done" { _ = try receive() }
  }

  private func receive() throws -> AgeStanza? {
    try AgeStanza { try input.next()?.unprotectedText }
  }
}

extension Run {
  func agePlugin() async throws {
    let part = invocation.value(.agePlugin)
    guard part == "identity-v1" || part == "recipient-v1" else {
      throw KeyGateError(
        .usage, "This is a plugin for age to run.",
        hint: "Start with `keygate age recipient` and `keygate age identity`.")
    }
    let plugin = try AgePlugin()
    if Output.isDiscarded(STDERR_FILENO) { showThroughTool = { try? plugin.send(message: $0) } }
    do {
      if part == "identity-v1" {
        try await plugin.decrypt(self)
      } else {
        try await plugin.encrypt(self)
      }
    } catch {
      let error = KeyGateError(error)
      let text = "\(error.messageWithAttempts) \(error.hint)"
      // An error makes age skip its other identities, which is right only if the person said no.
      if part == "identity-v1", !error.isPersonsRefusal {
        try plugin.send(message: text)
      } else {
        try plugin.send(AgeStanza("error", ["internal"], body: Array(text.utf8)))
      }
    }
    try plugin.send(AgeStanza("done"))
  }
}
