import FoundationEssentials
import KeyGateEngine
import KeyGateModel
import KeyGateOS

/// What an import did with one entry.
package enum U2FOutcome: Equatable, Sendable {
  case imported(name: String, policy: Policy)
  case alreadyEnrolled(name: String)
  case invalidPublicKey
}

extension Gate {
  /// Enrols the entries, all or none, once an enrolled key, if there is one, approves.
  package func importU2F(
    _ entries: [U2FFile.Entry], origin: String, _ request: Request,
    with interaction: any Interaction, cancellation: Cancellation
  ) throws -> [U2FOutcome] {
    guard (1...255).contains(origin.utf8.count) else {
      throw KeyGateError(
        .usage, "\(origin.quoted) cannot be an origin.",
        hint: "Give 1 to 255 bytes, such as pam://host.")
    }
    // A rehearsal, so that nobody touches a key for an import that adds nothing or does not fit.
    var rehearsal = try loadKeyring()
    let count = rehearsal.keys.count
    var outcomes = try rehearsal.adopt(entries, origin: origin)
    guard rehearsal.keys.count > count else { return outcomes }

    let session = try Session(self, request, interaction, cancellation)
    try withExtendedLifetime(session) {
      if try !loadKeyring().keys.isEmpty { try session.approve() }
      try updateKeyring { outcomes = try $0.adopt(entries, origin: origin) }
    }
    for case .imported(let name, _) in outcomes {
      try log(.enrolled, key: name, detail: "from pam_u2f")
    }
    return outcomes
  }
}

extension Keyring {
  fileprivate mutating func adopt(_ entries: [U2FFile.Entry], origin: String) throws -> [U2FOutcome]
  {
    // A credential that is listed twice keeps the stricter of its policies.
    let policies = Dictionary(
      entries.map { ($0.credential.id, $0.credential.policy) }, uniquingKeysWith: max)
    return try entries.map(\.credential).map { entry in
      let credential = Credential(
        id: Data(entry.id), relyingParty: origin, algorithm: entry.algorithm,
        publicKey: Data(entry.publicKey))
      if let known = keys.first(where: { $0.credential == credential }) {
        return .alreadyEnrolled(name: known.name)
      }
      guard credential.hasValidPublicKey else { return .invalidPublicKey }
      let key = KeyRecord(
        name: freeName(like: "pam_u2f"), credential: credential, policy: policies[entry.id]!,
        model: KeyRecord.importedModel)
      try add(key)
      return .imported(name: key.name, policy: key.policy)
    }
  }
}
