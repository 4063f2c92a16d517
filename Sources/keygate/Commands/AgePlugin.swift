import Glibc
import KeyGate
import KeyGateAge
import KeyGateHelpers
import KeyGateStore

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
        try await plugin.decrypt { try await self.ageFileKey(from: $0, for: $1) }
      } else {
        try await plugin.encrypt { try await self.askForAgeRecipients() }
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

  private func askForAgeRecipients() async throws -> [AgeRecipient] {
    try await prompting(context()) { try await $0.ageRecipients() }
  }

  private func ageFileKey(from stanzas: [AgeStanza], for identities: [PluginIdentity]) async throws
    -> SecretBytes?
  {
    try await prompting(context()) { context in
      var context = context
      // age may have other identities to try.
      context.waitsForKey = false
      return try await context.ageFileKey(from: stanzas, for: identities)
    }
  }
}
