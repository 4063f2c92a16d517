import KeyGateCrypto
import KeyGateKeys
import KeyGateOS
import KeyGateProof
import KeyGateVault

/// What to encrypt to, so that one enrolled key decrypts.
public struct AgeRecipient: Equatable, Sendable {
  public let keyName: String
  /// `age1...`. Nil until the key has been attached while the recipients were asked for.
  public let recipient: String?
  /// What decrypting asks of the person. Nil while `recipient` is.
  public let policy: Policy?
}

/// The enrolled keys as age identities.
package struct KeyAgeIdentities {
  private let engine: Engine

  package init(_ engine: Engine) {
    self.engine = engine
  }

  /// Asks each attached key whose recipient is not known, or is not for `policy`.
  package func recipients(policy: Policy?, for caller: Caller) throws -> [AgeRecipient] {
    let keys = try capableKeys()
    let unknown = keys.filter { key in
      key.ageRecipients?.first.map { policy != nil && $0.access.policy != policy } ?? true
    }
    var pending = try attached(among: unknown, caller.cancellation)
    // With nothing to print otherwise, the request waits for a key as any other does.
    let mustAsk = unknown.count == keys.count
    if pending.isEmpty, mustAsk { try derive(among: unknown, policy: policy, for: caller) }
    while !pending.isEmpty {
      let done = try derive(among: pending, policy: policy, for: caller)
      pending = try attached(among: pending.filter { $0.id != done.id }, caller.cancellation)
    }
    return try capableKeys().map { key in
      let known = key.ageRecipients?.first
      return AgeRecipient(
        keyName: key.name.escaped, recipient: known?.recipient, policy: known?.access.policy)
    }
  }

  /// Nil if the file is not for the key that answers.
  package func unwrap(_ candidates: [WrappedFileKey], for caller: Caller) throws -> SecretBytes? {
    let session = try KeySession.begin(.decryptAgeFile, for: caller, on: engine)
    let proof = try session.approve(secret: AgeKeyUse.open(0))
    for position in 0..<max(proof.key.ageRecipients?.count ?? 0, 1) {
      let identity = try X25519Identity(session.ageIdentity(position, after: proof))
      if let fileKey = try identity.unwrap(candidates) { return fileKey }
    }
    return nil
  }

  /// The identity of an attached key's second recipient. Nil, with no touch, if none has two.
  package func otherIdentity(for caller: Caller) throws -> SecretBytes? {
    let withTwo = try engine.keys.enrolled().filter { $0.ageRecipients?.count ?? 0 > 1 }
    let keys = try attached(among: withTwo, caller.cancellation)
    guard !keys.isEmpty else { return nil }
    let session = try KeySession(.decryptForOtherRecipient, for: caller, on: engine)
    return try session.ageIdentity(
      1, after: session.approve(among: keys, secret: AgeKeyUse.open(1)))
  }

  @discardableResult
  private func derive(among keys: [KeyRecord], policy: Policy?, for caller: Caller) throws
    -> KeyRecord
  {
    var caller = caller
    // The policy of the settings would change which identity the key gives.
    caller.policy = .touch
    let session = try KeySession(.deriveAgeRecipient, for: caller, on: engine)
    defer { withExtendedLifetime(session) {} }
    let proof = try session.approve(among: keys, secret: AgeKeyUse.derive(policy))
    guard let secret = proof.answer.secret else {
      throw KeyGateError.secretsUnsupported(proof.key.name)
    }
    let verified = proof.facts.userVerified
    let access = KeyRecord.VaultAccess(
      policy: verified ? max(policy ?? .verify, .verify) : .touch, verified: verified)
    let new = KeyRecord.AgeRecipient(try X25519Identity(secret).recipient, access: access)
    try engine.keys.update { keyring in
      guard let index = keyring.keys.firstIndex(where: { $0.id == proof.key.id }) else { return }
      let older = keyring.keys[index].ageRecipients?.filter { $0.access.verified != verified } ?? []
      keyring.keys[index].ageRecipients = [new] + older
    }
    return proof.key
  }

  private func capableKeys() throws -> [KeyRecord] {
    let enrolled = try engine.keys.enrolled()
    let keys = enrolled.filter { $0.has(.secrets) }
    guard !keys.isEmpty else { throw KeyGateError.secretsUnsupported(enrolled[0].name) }
    return keys
  }

  private func attached(among keys: [KeyRecord], _ cancellation: Cancellation) throws -> [KeyRecord]
  {
    guard !keys.isEmpty else { return [] }
    // Among all keys, so that one which proves to be another is not taken for a hidden one of these.
    let enrolled = try engine.keys.enrolled()
    let results = try engine.source.survey(cancellation) {
      try $0.match(among: enrolled)?.keys ?? []
    }
    let found = results.flatMap { (try? $0.outcome.get()) ?? [] }.map(\.id)
    return keys.filter { found.contains($0.id) }
  }
}
