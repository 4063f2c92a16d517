import KeyGate

private struct ListJSON: Encodable { let keys: [KeyJSON] }

extension Run {
  func list() async throws {
    let keys = try await answering { try await context().keys() }
    guard !invocation.has(.json) else {
      return try Output.json(ListJSON(keys: keys.map { KeyJSON($0) }))
    }
    guard !keys.isEmpty else { return Output.note(KeyGateError.nothingEnrolled.description) }
    for key in keys {
      let vault =
        key.opensVaultUnverified ? " (in the vault, which it opens with no PIN)" : " (in the vault)"
      let never = key.isProven ? "never" : "never (unproven: no key has shown that it holds this)"
      let abilities = ["touch"] + key.abilities.map(\.rawValue)
      try Output.result(
        """
        \(Tone.strong.paint(key.name, for: 1))
          Model:     \(key.model.isEmpty ? "unknown" : key.model)
          Abilities: \(abilities.joined(separator: ", "))\(key.opensVault ? vault : "")
          Policy:    \(key.policy)
          Last used: \(key.lastUsed.map { Output.timestamp($0.timeIntervalSince1970) } ?? never)
        """)
    }
  }
}
