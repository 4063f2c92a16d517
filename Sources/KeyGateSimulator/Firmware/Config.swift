/// authenticatorConfig, of which the key knows toggleAlwaysUv alone.
extension Authenticator {
  func toggleAlwaysUv(_ request: CBOR) throws(Status) {
    let subcommand: UInt8 = 2
    guard try required(request[1]?.int) == subcommand else { throw .invalidSubcommand }
    if configuration.hasPIN || configuration.hasFingerprint {
      let signed = Bytes(repeating: 0xff, count: 32) + [Call.Operation.config.rawValue, subcommand]
      try checkProof(request[4], version: request[3], over: signed, for: .config)
    }
    guard !configuration.habits.locksUntilPIN else { return }
    memory.update { $0.configuration.alwaysUv.toggle() }
  }
}
