import CVirtualKey

/// An asymmetric key held by libcrypto.
final class KeyPair {
  let algorithm: VirtualKey.Algorithm
  private let handle: OpaquePointer?

  /// Generates a key.
  init(_ algorithm: VirtualKey.Algorithm) {
    let context = EVP_PKEY_CTX_new_from_name(nil, algorithm.libcryptoName, nil)
    defer { EVP_PKEY_CTX_free(context) }
    var key: OpaquePointer?
    Crypto.check(EVP_PKEY_keygen_init(context))
    if algorithm == .es256 { Crypto.check(EVP_PKEY_CTX_set_group_name(context, "P-256")) }
    if algorithm == .rs256 { Crypto.check(EVP_PKEY_CTX_set_rsa_keygen_bits(context, 2048)) }
    Crypto.check(EVP_PKEY_generate(context, &key))
    self.algorithm = algorithm
    handle = key
  }

  /// Restores a key from its `secret`, for signing only.
  init(_ algorithm: VirtualKey.Algorithm, secret: Bytes) {
    self.algorithm = algorithm
    switch algorithm {
    case .edDSA: handle = EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nil, secret, secret.count)
    case .es256: handle = Self.load(.es256, [("priv", BN_bin2bn(secret, 32, nil))])
    case .rs256:
      let p = BN_bin2bn(secret, 128, nil)
      let q = BN_bin2bn(Bytes(secret.suffix(128)), 128, nil)
      let n = BN_new()
      let e = BN_new()
      let totient = BN_new()
      let scratch = BN_CTX_new()
      defer {
        [p, q, totient].forEach(BN_free)
        BN_CTX_free(scratch)
      }
      for result in [
        BN_set_word(e, 65537), BN_mul(n, p, q, scratch), BN_sub_word(p, 1), BN_sub_word(q, 1),
        BN_mul(totient, p, q, scratch),
      ] { Crypto.check(result) }
      let d = BN_mod_inverse(nil, e, totient, scratch)
      handle = Self.load(.rs256, [("n", n), ("e", e), ("d", d)])
    }
  }

  deinit { EVP_PKEY_free(handle) }

  /// The private key at its shortest, since it travels inside a credential ID.
  var secret: Bytes {
    switch algorithm {
    case .es256: number("priv", size: 32)
    case .edDSA: raw(EVP_PKEY_get_raw_private_key)
    case .rs256: number("rsa-factor1", size: 128) + number("rsa-factor2", size: 128)
    }
  }

  /// A P-256 public key, uncompressed.
  var point: Bytes { [4] + number("qx", size: 32) + number("qy", size: 32) }

  /// The public key in COSE form, labelled with its own algorithm unless `label` is given.
  func cose(label: Int? = nil) -> CBOR {
    let label = CBOR.int(label ?? algorithm.rawValue)
    switch algorithm {
    case .es256:
      let x = number("qx", size: 32)
      let y = number("qy", size: 32)
      return [1: 2, 3: label, -1: 1, -2: .bytes(x), -3: .bytes(y)]
    case .edDSA: return [1: 1, 3: label, -1: 6, -2: .bytes(raw(EVP_PKEY_get_raw_public_key))]
    case .rs256:
      return [1: 3, 3: label, -1: .bytes(number("n", size: 256)), -2: .bytes(number("e", size: 3))]
    }
  }

  func sign(_ message: Bytes) -> Bytes {
    let context = EVP_MD_CTX_new()
    defer { EVP_MD_CTX_free(context) }
    var signature = Bytes.zeros(256)
    var count = 256
    let digest = algorithm == .edDSA ? nil : EVP_sha256()
    Crypto.check(EVP_DigestSignInit(context, nil, digest, nil, handle))
    Crypto.check(EVP_DigestSign(context, &signature, &count, message, message.count))
    return Bytes(signature.prefix(count))
  }

  /// ECDH with a COSE key. Nil if that is not a point on P-256.
  func agree(with peer: CBOR) -> Bytes? {
    guard let x = peer[-2]?.bytes, let y = peer[-3]?.bytes, x.count == 32, y.count == 32 else {
      return nil
    }
    let other = EVP_PKEY_new()
    let context = EVP_PKEY_CTX_new(handle, nil)
    defer {
      EVP_PKEY_free(other)
      EVP_PKEY_CTX_free(context)
    }
    var shared = Bytes.zeros(32)
    var count = 32
    guard EVP_PKEY_copy_parameters(other, handle) > 0,
      EVP_PKEY_set1_encoded_public_key(other, [4] + x + y, 65) > 0,
      EVP_PKEY_derive_init(context) > 0, EVP_PKEY_derive_set_peer(context, other) > 0,
      EVP_PKEY_derive(context, &shared, &count) > 0
    else { return nil }
    return shared
  }

  /// A self-signed X.509 certificate for the key, in DER.
  func certificate() -> Bytes {
    let certificate = X509_new()
    defer { X509_free(certificate) }
    let name = X509_get_subject_name(certificate)
    X509_gmtime_adj(X509_getm_notBefore(certificate), 0)
    X509_gmtime_adj(X509_getm_notAfter(certificate), 86_400)
    for result in [
      X509_set_version(certificate, 2), ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1),
      X509_NAME_add_entry_by_txt(name, "CN", V_ASN1_UTF8STRING, "KeyGate Virtual Key", -1, -1, 0),
      X509_set_issuer_name(certificate, name), X509_set_pubkey(certificate, handle),
      X509_sign(certificate, handle, EVP_sha256()),
    ] { Crypto.check(result) }
    return Bytes(unsafeUninitializedCapacity: Int(i2d_X509(certificate, nil))) { buffer, count in
      var cursor = buffer.baseAddress
      count = Int(i2d_X509(certificate, &cursor))
    }
  }

  private func number(_ name: String, size: Int) -> Bytes {
    var value: OpaquePointer?
    var bytes = Bytes.zeros(size)
    Crypto.check(EVP_PKEY_get_bn_param(handle, name, &value))
    Crypto.check(BN_bn2binpad(value, &bytes, Int32(size)))
    BN_free(value)
    return bytes
  }

  private func raw(
    _ get: (OpaquePointer?, UnsafeMutablePointer<UInt8>?, UnsafeMutablePointer<Int>?) -> Int32
  ) -> Bytes {
    var bytes = Bytes.zeros(32)
    var count = 32
    Crypto.check(get(handle, &bytes, &count))
    return bytes
  }

  /// Builds a key from named numbers, which it frees.
  private static func load(
    _ algorithm: VirtualKey.Algorithm, _ numbers: [(name: StaticString, value: OpaquePointer?)]
  ) -> OpaquePointer? {
    // The builder keeps pointers to its strings, so they must be static.
    func pointer(_ text: StaticString) -> UnsafePointer<CChar> {
      UnsafeRawPointer(text.utf8Start).assumingMemoryBound(to: CChar.self)
    }
    let builder = OSSL_PARAM_BLD_new()
    if algorithm == .es256 {
      Crypto.check(OSSL_PARAM_BLD_push_utf8_string(builder, pointer("group"), pointer("P-256"), 0))
    }
    for (name, value) in numbers {
      Crypto.check(OSSL_PARAM_BLD_push_BN(builder, pointer(name), value))
    }
    let parameters = OSSL_PARAM_BLD_to_param(builder)
    let context = EVP_PKEY_CTX_new_from_name(nil, algorithm.libcryptoName, nil)
    defer {
      EVP_PKEY_CTX_free(context)
      OSSL_PARAM_free(parameters)
      OSSL_PARAM_BLD_free(builder)
      for number in numbers { BN_free(number.value) }
    }
    var key: OpaquePointer?
    Crypto.check(EVP_PKEY_fromdata_init(context))
    Crypto.check(EVP_PKEY_fromdata(context, &key, keygate_key_pair_selection, parameters))
    return key
  }
}

extension VirtualKey.Algorithm {
  var secretLength: Int { self == .rs256 ? 256 : 32 }

  fileprivate var libcryptoName: String {
    switch self {
    case .es256: "EC"
    case .edDSA: "ED25519"
    case .rs256: "RSA"
    }
  }
}
