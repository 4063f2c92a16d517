import CFido2
import FoundationEssentials
import Glibc
import KeyGateOS

extension Assertion {
  /// What a verified assertion says.
  package struct Facts: Sendable {
    package let userVerified: Bool
    package let counter: UInt32
  }

  /// `fido_assert_verify`: the signature, the relying party, and the flags that `policy` needs.
  /// Only a silent probe has no policy. This is the one check behind every approval and the log.
  package func verify(_ clientData: Data, by credential: Credential, requiring policy: Policy?)
    throws
    -> Facts
  {
    initializeFido()
    return try withAssertion(over: clientData, relyingParty: credential.relyingParty) { check in
      try require(fido: fido_assert_set_count(check, 1))
      try require(
        fido: fido_assert_set_authdata(check, 0, Array(authenticatorData), authenticatorData.count))
      try require(fido: fido_assert_set_sig(check, 0, Array(signature), signature.count))
      // libfido2 checks only the flags that are set here.
      if let policy {
        try require(fido: fido_assert_set_up(check, FIDO_OPT_TRUE))
        if policy > .touch { try require(fido: fido_assert_set_uv(check, FIDO_OPT_TRUE)) }
      }
      let flags = Int32(fido_assert_flags(check, 0))
      if flags & CTAP_AUTHDATA_EXT_DATA != 0 {
        try require(fido: fido_assert_set_extensions(check, FIDO_EXT_HMAC_SECRET))
      }
      try credential.withPublicKey {
        try require(fido: fido_assert_verify(check, 0, credential.algorithm.coseID, $0))
      }
      return Facts(
        userVerified: flags & CTAP_AUTHDATA_USER_VERIFIED != 0,
        counter: fido_assert_sigcount(check, 0))
    }
  }
}

/// Lends a new `fido_assert_t` whose challenge is the SHA-256 of `clientData`.
package func withAssertion<Result>(
  over clientData: Data, relyingParty: String, _ body: (OpaquePointer) throws -> Result
) throws -> Result {
  var assertion = fido_assert_new()
  defer { fido_assert_free(&assertion) }
  guard let assertion else { throw SystemError(ENOMEM) }
  try require(fido: fido_assert_set_clientdata(assertion, Array(clientData), clientData.count))
  try require(fido: fido_assert_set_rp(assertion, relyingParty))
  return try body(assertion)
}

extension Credential.Algorithm {
  package var coseID: Int32 {
    switch self {
    case .es256: COSE_ES256
    case .eddsa: COSE_EDDSA
    case .rs256: COSE_RS256
    }
  }
}

extension Credential {
  /// Whether libfido2 takes the bytes for a public key.
  package var hasValidPublicKey: Bool { (try? withPublicKey { _ in }) != nil }

  fileprivate func withPublicKey(_ body: (UnsafeRawPointer) throws -> Void) throws {
    func use(
      _ new: () -> OpaquePointer?, _ load: (OpaquePointer?, UnsafeRawPointer?, Int) -> Int32,
      _ free: (UnsafeMutablePointer<OpaquePointer?>?) -> Void
    ) throws {
      var key = new()
      defer { free(&key) }
      guard let key else { throw SystemError(ENOMEM) }
      try require(fido: load(key, Array(publicKey), publicKey.count))
      try body(UnsafeRawPointer(key))
    }
    switch algorithm {
    case .es256: try use(es256_pk_new, es256_pk_from_ptr, es256_pk_free)
    case .eddsa: try use(eddsa_pk_new, eddsa_pk_from_ptr, eddsa_pk_free)
    case .rs256: try use(rs256_pk_new, rs256_pk_from_ptr, rs256_pk_free)
    }
  }
}

private func require(fido status: Int32) throws {
  guard status == FIDO_OK else { throw KeyGateError.invalidAssertion }
}

/// libfido2's set-up is per thread.
package func initializeFido() {
  // libfido2 takes a key whose getInfo is unusable, such as a YubiKey 4's, for a U2F key.
  fido_init(0)
  // FIDO_DEBUG in the environment would otherwise dump every message to stderr.
  fido_set_log_handler { _ in }
}
