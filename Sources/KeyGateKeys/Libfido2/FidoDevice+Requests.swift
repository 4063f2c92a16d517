import CFido2
import FoundationEssentials
import Glibc
import KeyGateOS
import KeyGateProof

extension FidoDevice {
  /// `fido_dev_get_assert`.
  func getAssertion(_ wanted: AssertionRequest, onWaiting: @escaping OnWaiting) throws
    -> AssertionReply
  {
    let credentials = wanted.credentials
    return try withAssertion(over: wanted.clientData, relyingParty: credentials[0].relyingParty) {
      request in
      for id in credentials.map(\.id) {
        try FidoStatus.check(fido_assert_allow_cred(request, Array(id), id.count))
      }
      if case .fingerprint = wanted.verification {
        try FidoStatus.check(fido_assert_set_uv(request, FIDO_OPT_TRUE))
      }
      if !wanted.salts.isEmpty {
        let salts = Array(wanted.salts.joined())
        try FidoStatus.check(fido_assert_set_extensions(request, FIDO_EXT_HMAC_SECRET))
        try FidoStatus.check(fido_assert_set_hmac_salt(request, salts, salts.count))
      }
      let send = { [self] in
        try call(with: wanted.verification, onWaiting: onWaiting) {
          fido_dev_get_assert(handle, request, $0)
        }
      }
      if wanted.needsTouch {
        link.state.forbidsWaiting = wanted.stopsAtBlink
        defer { link.state.forbidsWaiting = false }
        try send()
      } else {
        try FidoStatus.check(fido_assert_set_up(request, FIDO_OPT_FALSE))
        try promptly(send)
      }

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
      return AssertionReply(credential: signer, assertion: assertion, secret: secret)
    }
  }

  /// `fido_dev_set_pin`.
  func setPIN(_ new: SecretBytes, old: Verification) throws {
    try callWithNoTouch(old) { old in
      new.withCString { fido_dev_set_pin(handle, $0, old) }
    }
  }

  /// `fido_dev_make_cred` for a non-discoverable credential. The attestation is not checked:
  /// a verified assertion proves the credential, whatever the format.
  func makeCredential(_ wanted: CredentialRequest, onWaiting: @escaping OnWaiting) throws
    -> Credential
  {
    var request = fido_cred_new()
    defer { fido_cred_free(&request) }
    guard request != nil else { throw SystemError(ENOMEM) }
    try FidoStatus.check(fido_cred_set_type(request, wanted.algorithm.coseID))
    try FidoStatus.check(fido_cred_set_clientdata_hash(request, Array(randomBytes(32)), 32))
    try FidoStatus.check(fido_cred_set_rp(request, wanted.relyingParty, "KeyGate"))
    try FidoStatus.check(
      fido_cred_set_user(request, Array(randomBytes(16)), 16, "keygate", nil, nil))
    for id in wanted.excluded.map(\.id) {
      try FidoStatus.check(fido_cred_exclude(request, Array(id), id.count))
    }
    if info.hasHMACSecret {
      try FidoStatus.check(fido_cred_set_extensions(request, FIDO_EXT_HMAC_SECRET))
    }
    if case .fingerprint = wanted.verification {
      try FidoStatus.check(fido_cred_set_uv(request, FIDO_OPT_TRUE))
    }
    try call(with: wanted.verification, onWaiting: onWaiting) {
      fido_dev_make_cred(handle, request, $0)
    }
    let credential = Credential(
      id: Data(fido_cred_id_ptr(request), fido_cred_id_len(request)),
      relyingParty: wanted.relyingParty,
      algorithm: wanted.algorithm,
      publicKey: Data(fido_cred_pubkey_ptr(request), fido_cred_pubkey_len(request)))
    guard credential.isSound else { throw FidoStatus.garbled }
    return credential
  }
}
