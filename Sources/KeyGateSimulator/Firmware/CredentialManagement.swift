/// What a key says of a credential that it lists.
struct ResidentCredential {
  let relyingParty: String
  let fields: [CBOR: CBOR]

  init(_ credential: Credential, of user: CBOR, at relyingParty: String) {
    self.relyingParty = relyingParty
    fields = [
      6: user, 7: ["id": .bytes(credential.id), "type": "public-key"], 8: credential.key.cose(),
      10: .int(credential.protection),
    ]
  }
}

/// The part of authenticatorCredentialManagement that only reads.
extension Authenticator {
  private enum Subcommand: Int {
    case metadata = 1
    case firstRelyingParty, nextRelyingParty, firstCredential, nextCredential
  }

  func credentialManagement(_ request: CBOR) throws(Status) -> CBOR {
    guard let subcommand = Subcommand(rawValue: try required(request[1]?.int)) else {
      throw .invalidSubcommand
    }
    let stored = memory.update { $0.residentCredentials }
    func hash(_ name: String) -> CBOR { .bytes(Crypto.sha256(Bytes(name.utf8))) }
    switch subcommand {
    case .nextRelyingParty, .nextCredential:
      guard !unlisted.isEmpty else { throw .notAllowed }
      return unlisted.removeFirst()
    case .metadata:
      try checkProof(of: request, subcommand)
      return [1: .int(stored.count), 2: 100]
    case .firstRelyingParty:
      try checkProof(of: request, subcommand)
      let names = Set(stored.map(\.relyingParty)).sorted()
      return try beginList(names.map { [3: ["id": .text($0)], 4: hash($0)] }, countAt: 5)
    case .firstCredential:
      try checkProof(of: request, subcommand)
      let wanted = stored.filter { hash($0.relyingParty) == request[2]?[1] }
      return try beginList(wanted.map(\.fields), countAt: 9)
    }
  }

  private func beginList(_ items: [[CBOR: CBOR]], countAt key: CBOR) throws(Status) -> CBOR {
    guard var first = items.first else { throw .noCredentials }
    first[key] = .int(items.count)
    unlisted = items.dropFirst().map(CBOR.map)
    return .map(first)
  }

  private func checkProof(of request: CBOR, _ subcommand: Subcommand) throws(Status) {
    let signed = [UInt8(subcommand.rawValue)] + (request[2]?.encoded ?? [])
    try checkProof(request[4], version: request[3], over: signed, for: .credentialManagement)
  }
}
