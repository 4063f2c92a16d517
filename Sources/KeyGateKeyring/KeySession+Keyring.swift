import KeyGateCrypto
import KeyGateKeys
import KeyGateOS
import KeyGateProof
import KeyGateVault

// The touches that seal a login password to a key, and that open it for another key.
extension KeySession {
  /// Has one of `keys` verify the person, and gives that key a copy. Returns the key.
  package func seal(_ password: LoginPassword, toOneOf keys: [KeyRecord]) throws -> KeyRecord {
    let (proof, secret) = try keyringSecret(.sealPassword, among: keys)
    guard try givesForTouchAlone(secret, of: KeyringKeyUse.salt, after: proof) != true else {
      throw KeyGateError(
        .policyUnsupported,
        "\(proof.key.name.quoted) gives the same secret with and without its PIN, so it cannot keep your password.",
        hint: "It still logs you in. For the keyring, use a key that has CTAP 2.1.")
    }
    try PasswordCopies(engine).add(password, for: proof.key, to: X25519Identity(secret).recipient)
    return proof.key
  }

  /// The password, from a key that has a copy. Nil if no key has one.
  package func unsealPassword() throws -> LoginPassword? {
    let copies = PasswordCopies(engine)
    let holders = try copies.keys().with
    guard !holders.isEmpty else { return nil }
    let (proof, secret) = try keyringSecret(.passOnPassword, among: holders)
    guard let copy = try copies.load()?.copy(for: proof.key) else { return nil }
    let text = try Age(engine.waitLimit).decrypt(
      SecretBytes(copy.ciphertext), with: VaultIdentity(secret: secret))
    return LoginPassword(text, stamp: copy.stamp)
  }

  private func keyringSecret(_ step: Request.Step, among keys: [KeyRecord]) throws -> (
    Proof, SecretBytes
  ) {
    let able = keys.filter { $0.has(.secrets) }
    guard !able.isEmpty else { throw KeyGateError.secretsUnsupported(keys[0].name) }
    ask(step, policy: max(caller.policy, .verify))
    let proof = try approve(among: able, secret: KeyringKeyUse(keyIDs: able.map(\.id)))
    guard let secret = proof.answer.secret else {
      throw KeyGateError.secretsUnsupported(proof.key.name)
    }
    return (proof, secret)
  }
}

extension Request.Step {
  fileprivate static let sealPassword = Self("Let this key open your keyring when you log in")
  fileprivate static let passOnPassword = Self(
    "Let the new key open your keyring too, with an enrolled one")
}
