import KeyGateAge
import KeyGateAgent
import KeyGateCrypto
import KeyGateOS
import KeyGateProof

extension KeyGateContext {
  /// The identity that makes age and sops ask an enrolled key. It is no secret, and the same for everyone.
  public static var ageIdentity: String { PluginIdentity.enrolledKeys.text }

  /// The age recipient of each key that has hmac-secret. An attached key takes one touch, the first time.
  ///
  /// ``policy`` chooses what decrypting will ask for. Nil keeps a key's recipient, and gives a new
  /// one the vault's policy, or else `verify` where the key can verify.
  public func ageRecipients() async throws(KeyGateError) -> [AgeRecipient] {
    try await perform {
      try KeyAgeIdentities($0.engine).recipients(policy: policy, for: $0.caller())
    }
  }

  /// Has each attached key give the vault a copy of its age identities, so that the other keys and the
  /// recovery key open its files too. Using a key for the vault or for age usually does that already.
  @discardableResult
  public func backUpAgeIdentities() async throws(KeyGateError) -> [AgeRecipient] {
    try await perform { try KeyAgeIdentities($0.engine).backUp(for: $0.caller()) }
  }

  /// Those copies as an age identity file, for the vault's recovery key and no security key.
  public func recoverAgeIdentities(with recoveryKey: SecretBytes) async throws(KeyGateError)
    -> SecretBytes
  {
    try await perform { try KeyAgeIdentities($0.engine).recoverIdentities(with: recoveryKey) }
  }

  /// The key of the age file that has these stanzas. Nil if it is for none of `identities`.
  package func ageFileKey(from stanzas: [AgeStanza], for identities: [PluginIdentity])
    async throws(KeyGateError) -> SecretBytes?
  {
    try await perform { call in
      let native = stanzas.compactMap(\.native)
      // These come first, since a key says with no touch whether they are its own.
      var foreign = stanzas.compactMap(\.fido2Hmac).map { ($0.identity, [$0.key]) }
      for case .fido2Hmac(let identity) in identities where !native.isEmpty {
        foreign.append((identity, native))
      }
      guard foreign.count <= 64 else {
        throw KeyGateError(
          .limitExceeded, "The file names more than 64 identities of age-plugin-fido2-hmac.",
          hint: "Check where it came from.")
      }
      for (identity, candidates) in foreign {
        if let fileKey = try call.unwrap(candidates, with: identity) { return fileKey }
      }
      return identities.contains(.enrolledKeys) && !native.isEmpty ? try call.unwrap(native) : nil
    }
  }
}

// Each by a lease, or else by the key.
extension ContextCall {
  fileprivate func unwrap(_ candidates: [WrappedFileKey]) throws -> SecretBytes? {
    let caller = try caller()
    let leased = agent?.unwrap(
      candidates, with: .enrolledKey, for: caller.request(for: .decryptAgeFile))
    guard case .tried(let fileKey) = leased else {
      return try KeyAgeIdentities(engine).unwrap(candidates, for: caller)
    }
    return try fileKey ?? unwrapForOtherRecipient(candidates, caller)
  }

  /// A lease starts with what one touch gives. The first file that it does not open brings in the rest.
  private func unwrapForOtherRecipient(_ candidates: [WrappedFileKey], _ caller: Caller) throws
    -> SecretBytes?
  {
    let leased = agent?.unwrap(
      candidates, with: .otherOfEnrolledKey, for: caller.request(for: .decryptAgeFile))
    if case .tried(let fileKey) = leased { return fileKey }
    let secrets = try KeyAgeIdentities(engine).otherIdentities(for: caller)
    guard !secrets.isEmpty else { return nil }
    agent?.add(ageIdentities: secrets, as: .otherOfEnrolledKey, policy: caller.policy)
    return try secrets.compactMap { try X25519Identity($0).unwrap(candidates) }.first
  }

  fileprivate func unwrap(_ candidates: [WrappedFileKey], with identity: Fido2HmacIdentity) throws
    -> SecretBytes?
  {
    let caller = try caller()
    let label = AgeIdentityLabel.fido2Hmac(identity.bytes)
    let leased = agent?.unwrap(
      candidates, with: label, for: caller.request(for: .decryptFido2HmacFile(andOthers: false)))
    if case .tried(let fileKey) = leased { return fileKey }
    guard try identity.mayBeAttached(to: engine, cancellation) else { return nil }
    let isKept = if case .wouldKeep = leased { true } else { false }
    let secret = try identity.secret(andOthers: isKept, for: caller, on: engine)
    if isKept { agent?.add(ageIdentities: [secret], as: label, policy: caller.policy) }
    return try X25519Identity(secret).unwrap(candidates)
  }
}
