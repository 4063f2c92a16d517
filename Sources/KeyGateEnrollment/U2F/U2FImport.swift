import FoundationEssentials
import KeyGateKeys
import KeyGateOS
import KeyGateProof
import KeyGateStore

/// What an import did with one credential.
public struct ImportedKey: Equatable, Sendable {
  /// Whether the credential was enrolled, and under what name.
  #if hasAttribute(nonexhaustive)
    @nonexhaustive
  #endif
  public enum Outcome: Equatable, Sendable {
    case imported(name: String, policy: Policy)
    case alreadyEnrolled(name: String)
    case invalidPublicKey
  }

  /// The line of the file that holds the credential.
  public let line: Int
  /// Its signature scheme: `es256`, `eddsa` or `rs256`.
  public let algorithm: String
  public let outcome: Outcome
}

/// Enrols the credentials of a pam_u2f file.
package struct U2FImporter {
  private let engine: Engine

  package init(_ engine: Engine) {
    self.engine = engine
  }

  /// Enrols them, all or none, once an enrolled key, if there is one, approves.
  package func enroll(_ file: U2FKeys, origin: String, for caller: Caller) throws -> [ImportedKey] {
    let outcomes = try enroll(file.entries, origin: origin, for: caller)
    return zip(file.entries, outcomes).map { entry, outcome in
      ImportedKey(
        line: entry.line, algorithm: entry.credential.algorithm.rawValue, outcome: outcome)
    }
  }

  private func enroll(_ entries: [U2FFile.Entry], origin: String, for caller: Caller) throws
    -> [ImportedKey.Outcome]
  {
    guard (1...255).contains(origin.utf8.count) else {
      throw KeyGateError(
        .usage, "\(origin.quoted) cannot be an origin.",
        hint: "Give 1 to 255 bytes, such as pam://host.")
    }
    try engine.prepareForEnrollment()
    // A rehearsal, so that nobody touches a key for an import that adds nothing or does not fit.
    var rehearsal = try engine.keys.load()
    let count = rehearsal.keys.count
    var outcomes = try rehearsal.adopt(entries, origin: origin, at: engine.now())
    guard rehearsal.keys.count > count else { return outcomes }

    let names = rehearsal.keys.dropFirst(count).map(\.name)
    let session = try KeySession(.importKeys(names), for: caller, on: engine)
    try withExtendedLifetime(session) {
      if try !engine.keys.load().keys.isEmpty { try session.approve() }
      try engine.keys.update { outcomes = try $0.adopt(entries, origin: origin, at: engine.now()) }
    }
    for case .imported(let name, _) in outcomes {
      try engine.log.record(.enrolled, key: name, detail: "from pam_u2f")
    }
    return outcomes
  }
}

extension Keyring {
  fileprivate mutating func adopt(_ entries: [U2FFile.Entry], origin: String, at now: Moment) throws
    -> [ImportedKey.Outcome]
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
        model: KeyRecord.importedModel, enrolledAt: Int64(now.wall))
      try add(key)
      return .imported(name: key.name, policy: key.policy)
    }
  }
}
