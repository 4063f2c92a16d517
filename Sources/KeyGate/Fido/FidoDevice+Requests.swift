import CFido2
import FoundationEssentials
import Glibc

extension FidoDevice {
  /// A key's answer. Nothing in it has been verified.
  struct Reply {
    /// Nil if the key named one that it was not asked about.
    let credential: Credential?
    let assertion: Assertion
    let secret: SecretBytes?
  }

  /// `fido_dev_get_assert` for a list that the key accepts, all of one relying party.
  /// Without `touch` it is a silent probe; with `salt` it asks for hmac-secret.
  func sign(
    _ clientData: Data, with credentials: [Credential], touch: Bool,
    verification: Verification = .none, salt: [UInt8]? = nil
  ) throws -> Reply {
    try withAssertion(over: clientData, relyingParty: credentials[0].relyingParty) { request in
      for id in credentials.map(\.id) {
        try FidoStatus.check(fido_assert_allow_cred(request, Array(id), id.count))
      }
      if !touch { try FidoStatus.check(fido_assert_set_up(request, FIDO_OPT_FALSE)) }
      if case .fingerprint = verification {
        try FidoStatus.check(fido_assert_set_uv(request, FIDO_OPT_TRUE))
      }
      if let salt {
        try FidoStatus.check(fido_assert_set_extensions(request, FIDO_EXT_HMAC_SECRET))
        try FidoStatus.check(fido_assert_set_hmac_salt(request, salt, salt.count))
      }
      try call(with: verification) { fido_dev_get_assert(handle, request, $0) }

      // A key may leave the credential out when the list had one entry.
      let id = Data(fido_assert_id_ptr(request, 0), fido_assert_id_len(request, 0))
      let signer = credentials.first { id.isEmpty ? credentials.count == 1 : $0.id == id }
      let secret = fido_assert_hmac_secret_ptr(request, 0).map {
        SecretBytes(UnsafeBufferPointer(start: $0, count: fido_assert_hmac_secret_len(request, 0)))
      }
      let assertion = Assertion(
        authenticatorData: Data(
          fido_assert_authdata_ptr(request, 0), fido_assert_authdata_len(request, 0)),
        signature: Data(fido_assert_sig_ptr(request, 0), fido_assert_sig_len(request, 0)))
      return Reply(credential: signer, assertion: assertion, secret: secret)
    }
  }

  /// What a key says with no touch, when it does not deny holding a credential.
  enum ProbeAnswer: Equatable {
    /// It signed for the credential. A U2F key, which takes no PIN, only has to name it.
    case proves(Credential)
    /// It named the credential, with a false signature. A Trezor does so on purpose.
    case claims(Credential)
    /// It refused to answer with no touch, or made an answer up, as Pico Fido does.
    case willNotSay
  }

  /// Asks with no touch which of `credentials` the key holds. Throws `noCredentials` for none.
  func probe(_ credentials: [Credential]) throws -> ProbeAnswer {
    let challenge = randomBytes(32)
    do {
      let reply = try promptly { try sign(challenge, with: credentials, touch: false) }
      guard let credential = reply.credential else { return .willNotSay }
      let facts = try? reply.assertion.verify(challenge, by: credential, requiring: nil)
      return facts == nil ? .claims(credential) : .proves(credential)
    } catch let status as FidoStatus where !info.isFido2 {
      // U2F lists have one entry, and some keys answer a foreign one with an odd status.
      guard status.code == FIDO_ERR_USER_PRESENCE_REQUIRED else {
        throw status == .garbled ? status : .noCredentials
      }
      return .proves(credentials[0])
    } catch let status as FidoStatus where status.refusesSilence {
      return .willNotSay
    }
  }

  /// `fido_dev_make_cred` for a non-discoverable credential. The attestation is not checked:
  /// a verified assertion proves the credential, whatever the format.
  func makeCredential(
    _ algorithm: Credential.Algorithm, relyingParty: String, excluding: [Credential],
    verification: Verification
  ) throws -> Credential {
    var request = fido_cred_new()
    defer { fido_cred_free(&request) }
    guard request != nil else { throw SystemError(ENOMEM) }
    try FidoStatus.check(fido_cred_set_type(request, algorithm.coseID))
    try FidoStatus.check(fido_cred_set_clientdata_hash(request, Array(randomBytes(32)), 32))
    try FidoStatus.check(fido_cred_set_rp(request, relyingParty, "KeyGate"))
    try FidoStatus.check(
      fido_cred_set_user(request, Array(randomBytes(16)), 16, "keygate", nil, nil))
    for id in excluding.map(\.id) {
      try FidoStatus.check(fido_cred_exclude(request, Array(id), id.count))
    }
    if info.hasHMACSecret {
      try FidoStatus.check(fido_cred_set_extensions(request, FIDO_EXT_HMAC_SECRET))
    }
    if case .fingerprint = verification {
      try FidoStatus.check(fido_cred_set_uv(request, FIDO_OPT_TRUE))
    }
    try call(with: verification) { fido_dev_make_cred(handle, request, $0) }
    let credential = Credential(
      id: Data(fido_cred_id_ptr(request), fido_cred_id_len(request)), relyingParty: relyingParty,
      algorithm: algorithm,
      publicKey: Data(fido_cred_pubkey_ptr(request), fido_cred_pubkey_len(request)))
    guard credential.isSound else { throw FidoStatus.garbled }
    return credential
  }
}
