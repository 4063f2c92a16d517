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
  /// Whether the recovery key and the other keys open its files too.
  public let isBackedUp: Bool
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
    return try list()
  }

  /// Has each attached key give the vault its identities, and become able to read the others.
  package func backUp(for caller: Caller) throws -> [AgeRecipient] {
    try VaultFile(engine).checkIsUsable()
    let session = try KeySession(.backUpAgeIdentities, for: caller, on: engine)
    var touches = KeyTouches(
      after: try session.approveOpeningVault(withAgeIdentity: true), in: session)
    var done = [touches.key.id]
    while true {
      let vault = try touches.backUpAgeIdentities()
      let others = try capableKeys().filter { $0.vault != nil && !done.contains($0.id) }
      let waiting = try attached(among: others, caller.cancellation)
      guard !waiting.isEmpty else { return try list() }
      session.ask(.backUpNextKey(waiting.map(\.name)), policy: caller.policy)
      let proof = try session.approve(among: waiting, secret: VaultKeyUse.openWithAgeIdentity)
      touches = KeyTouches(after: proof, in: session)
      touches.otherIdentities = vault.identities
      done.append(proof.key.id)
    }
  }

  /// Every identity of which the vault has a copy, as an age identity file. No key is asked.
  package func recoverIdentities(with recoveryFile: SecretBytes) throws -> SecretBytes {
    let file = VaultFile(engine)
    try file.checkIsUsable()
    let vault = try file.read(with: VaultIdentity(recoveryFile: recoveryFile))
    let age = try Age(engine.waitLimit)
    let text = SecretBytes()
    for copy in vault.contents.ageCopies {
      guard let identity = try vault.contents.identity(of: copy, knowing: vault.identities, age)
      else { continue }
      text.append("# public key: \(copy.recipient.escaped)\n".utf8)
      text.append(identity.text)
    }
    guard text.count > 0 else {
      throw KeyGateError(
        .notFound, "The vault holds no age identity that this recovery key opens.",
        hint: "Plug in the key that the files are for, and run `keygate age backup`.")
    }
    return text
  }

  package func list() throws -> [AgeRecipient] {
    let keys = try capableKeys()
    let index = AgeCopyIndex(of: engine)
    return keys.map { key in
      let known = key.ageRecipients?.first
      return AgeRecipient(
        keyName: key.name.escaped, recipient: known?.recipient, policy: known?.access.policy,
        isBackedUp: index.isBackedUp(key, for: keys))
    }
  }

  /// Nil if the file is not for the key that answers.
  package func unwrap(_ candidates: [WrappedFileKey], for caller: Caller) throws -> SecretBytes? {
    let session = try KeySession.begin(.decryptAgeFile, for: caller, on: engine)
    let touches = KeyTouches(after: try session.approve(secret: AgeKeyUse.open(0)), in: session)
    let key = touches.key
    for position in 0..<max(key.ageRecipients?.count ?? 0, 1) {
      let identity = try X25519Identity(touches.ageIdentity(position))
      guard let fileKey = try identity.unwrap(candidates) else { continue }
      if !AgeCopyIndex(of: engine).missing(of: key).isEmpty { touches.tryToBackUpAgeIdentities() }
      try caller.cancellation.check()
      return fileKey
    }
    return try touches.unwrapWithCopies(candidates)
  }

  /// The identities that an attached key's usual touch does not give: its second recipient's, and
  /// copies that ask for more. Empty, with no touch, if there are none.
  package func otherIdentities(for caller: Caller) throws -> [SecretBytes] {
    let index = AgeCopyIndex(of: engine)
    let withMore = try engine.keys.enrolled().filter { key in
      let usual = key.ageAccess(0, on: KeyInfo())
      return key.ageRecipients?.count ?? 0 > 1
        || index.copies(openTo: key).contains {
          $0.policy > usual.policy || usual.verified != key.vault?.verified
        }
    }
    let keys = try attached(among: withMore, caller.cancellation)
    guard !keys.isEmpty else { return [] }
    let session = try KeySession(.decryptForOtherRecipient, for: caller, on: engine)
    let proof = try session.approve(among: keys, secret: AgeKeyUse.open(1))
    let touches = KeyTouches(after: proof, in: session)
    return try [touches.ageIdentity(1)] + touches.copiedAgeIdentities()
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
    guard let secret = proof.answer.secret?[32..<64] else {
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
    session.exchangeAgeIdentities(after: proof, joining: nil)
    try caller.cancellation.check()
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
    let results = try engine.survey(cancellation) {
      try $0.match(among: enrolled)?.keys ?? []
    }
    let found = results.flatMap { (try? $0.outcome.get()) ?? [] }.map(\.id)
    return keys.filter { found.contains($0.id) }
  }
}
