import KeyGate

private struct ListJSON: Encodable { let keys: [KeyJSON] }

extension Run {
  func list() throws {
    let keys = try answering { try gate().listKeys() }
    guard !invocation.has(.json) else {
      return try Output.json(ListJSON(keys: keys.map { KeyJSON($0) }))
    }
    guard !keys.isEmpty else { return Output.note(KeyGateError.nothingEnrolled.description) }
    for key in keys {
      let abilities = ["touch"] + key.abilities.map(\.rawValue)
      try Output.result(
        """
        \(Tone.strong.paint(key.name, for: 1))
          Model:     \(key.model.isEmpty ? "unknown" : key.model)
          Abilities: \(abilities.joined(separator: ", "))\(key.opensVault ? " (in the vault)" : "")
          Policy:    \(key.policy)
          Last used: \(key.lastUsed.map { Output.timestamp($0.timeIntervalSince1970) } ?? "never")
        """)
    }
  }
}
