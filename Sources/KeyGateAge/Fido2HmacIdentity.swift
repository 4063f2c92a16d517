import FoundationEssentials
import KeyGateKeys
import KeyGateOS
import KeyGateProof

/// An identity in version 2 of age-plugin-fido2-hmac's format. None of it is secret.
package struct Fido2HmacIdentity: Hashable, Sendable {
  package static let prefix = "AGE-PLUGIN-FIDO2-HMAC-"
  static let version: [UInt8] = [0, 2]

  /// The version, the PIN flag, the salt of 32 bytes and the credential's id.
  package let bytes: [UInt8]

  package init?(_ bytes: [UInt8]) {
    guard bytes.starts(with: Self.version), (36...35 + 1023).contains(bytes.count), bytes[2] <= 1
    else { return nil }
    self.bytes = bytes
  }

  private var needsPIN: Bool { bytes[2] == 1 }

  /// The format holds no public key, so zeros stand in for one, and no signature verifies.
  private var credential: Credential {
    Credential(
      id: Data(bytes[35...]), relyingParty: "age-encryption.org", algorithm: .es256,
      publicKey: Data(count: 64))
  }

  /// Whether an attached key holds the credential, or will not say. It takes no touch.
  package func mayBeAttached(to engine: Engine, _ cancellation: Cancellation) throws -> Bool {
    let results = try engine.survey(cancellation) { try $0.probe([credential]) }
    return results.contains { $0.outcome.failure == nil }
  }

  /// Asks the key for the X25519 secret. Only an enrolled key is asked, and only it gets a PIN.
  ///
  /// This gives no `Proof`, so it restores no attempt and opens no window. A false output is of no
  /// use to anyone, since it decrypts nothing.
  package func secret(andOthers: Bool, for caller: Caller, on engine: Engine) throws -> SecretBytes
  {
    let action = Action.decryptFido2HmacFile(andOthers: andOthers)
    let session = try KeySession.begin(action, for: caller, on: engine)
    defer { withExtendedLifetime(session) {} }
    // Verification would change this credential's output, so the policy needs a touch of its own.
    if caller.policy > .touch, !needsPIN { try session.approve() }
    let enrolled = try engine.keys.enrolled()
    let policy = max(caller.policy, .verify)
    let (keyName, secret) = try session.attempt { key in
      try ask(key, enrolled: enrolled, policy: policy)
    }
    try engine.log.record(.decrypted, key: keyName, request: caller.request(for: action))
    return secret
  }

  private func ask(_ key: OpenKey, enrolled: [KeyRecord], policy: Policy) throws -> KeyOutcome<
    (String?, SecretBytes)
  > {
    guard let match = try key.authenticator.match(among: enrolled),
      (try? key.authenticator.probe([credential])) != nil
    else { throw KeyGateError.keyNotEnrolled }
    key.reportMatch()
    let work: VerifiedWork<(String?, SecretBytes)> = { key, verification in
      let request = AssertionRequest(
        randomBytes(32), credentials: [credential], needsTouch: true, verification: verification,
        salts: [Array(bytes[3..<35])])
      guard let secret = try key.sign(request).secret, secret.count == 32 else {
        throw KeyGateError.invalidAssertion
      }
      return (match.namedKey?.name, secret)
    }
    guard needsPIN else { return .done(try work(key, .none)) }
    try key.info.checkCanMeet(policy)
    return try key.verifying(
      policy, as: match.evidence == .signature ? .proven(match.keys[0]) : .unproven(match.keys),
      work)
  }
}
