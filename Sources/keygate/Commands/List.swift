import KeyGate
import KeyGatePAMEditor
import KeyGateProcess
import KeyGatePrompts

private struct ListJSON: Encodable {
  let keys: [KeyJSON]
  let remoteKeys: [KeyJSON]?
}

extension Run {
  func list() async throws -> Ending {
    if invocation.has(.everywhere) { return try await listEverywhere() }
    let (keys, remote) = try await answering {
      if invocation.has(.remote) { try requireSystem(for: "--remote") }
      return (try await context().keys(), try await context().remoteKeys())
    }
    if invocation.has(.json) {
      let remoteKeys = invocation.has(.system) ? remote.map { KeyJSON($0.key) } : nil
      try Output.json(ListJSON(keys: keys.map { KeyJSON($0) }, remoteKeys: remoteKeys))
    } else if invocation.has(.remote) {
      guard !remote.isEmpty else { throw KeyGateError.noRemoteKey(of: systemUser) }
      try Output.result(remote.map(\.line).joined(separator: "\n"))
    } else if keys.isEmpty, remote.isEmpty {
      Output.note(KeyGateError.nothingEnrolled.description)
    } else {
      for key in keys { try Output.result(key.text) }
      for key in keys where key.vaultPolicy == .touch {
        if let warning = key.vaultWarning { Output.note("warning: \(warning)") }
      }
      for entry in remote { try Output.result(entry.key.text + "\n  Answers:   through SSH") }
    }
    return .done
  }
}

extension EnrolledKey {
  fileprivate var text: String {
    let vault =
      opensVaultUnverified ? " (in the vault, which it opens with no PIN)" : " (in the vault)"
    let never = isProven ? "never" : "never (unproven: no key has shown that it holds this)"
    let names = ["touch"] + abilities.map(\.rawValue)
    return """
      \(Tone.strong.paint(name, for: 1))
        Model:     \(model.isEmpty ? "unknown" : model)
        Abilities: \(names.joined(separator: ", "))\(opensVault ? vault : "")
        Policy:    \(policy)
        Last used: \(lastUsed.map { timestamp($0.timeIntervalSince1970) } ?? never)
      """
  }
}
