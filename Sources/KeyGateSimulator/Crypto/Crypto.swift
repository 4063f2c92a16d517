import CVirtualKey

/// libcrypto's symmetric primitives. A failure that no input can cause traps.
enum Crypto {
  /// Stops libcrypto freeing its state at exit, under the feet of a key's thread.
  static func prepare() { check(OPENSSL_init_crypto(UInt64(OPENSSL_INIT_NO_ATEXIT), nil)) }

  static func check(_ result: Int32, line: UInt = #line) {
    precondition(result > 0, "libcrypto failed", line: line)
  }

  static func random(_ count: Int) -> Bytes {
    var bytes = Bytes.zeros(count)
    check(RAND_bytes(&bytes, Int32(count)))
    return bytes
  }

  static func sha256(_ data: Bytes) -> Bytes {
    var digest = Bytes.zeros(32)
    check(EVP_Digest(data, data.count, &digest, nil, EVP_sha256(), nil))
    return digest
  }

  static func hmac(key: Bytes, _ data: Bytes) -> Bytes {
    var tag = Bytes.zeros(32)
    check(HMAC(EVP_sha256(), key, Int32(key.count), data, data.count, &tag, nil) == nil ? 0 : 1)
    return tag
  }

  /// HKDF-SHA-256 with a salt of zeros.
  static func hkdf(_ secret: Bytes, info: String) -> Bytes {
    let context = EVP_PKEY_CTX_new_from_name(nil, "HKDF", nil)
    defer { EVP_PKEY_CTX_free(context) }
    var key = Bytes.zeros(32)
    var count = 32
    check(EVP_PKEY_derive_init(context))
    check(EVP_PKEY_CTX_set_hkdf_md(context, EVP_sha256()))
    check(EVP_PKEY_CTX_set1_hkdf_salt(context, Bytes.zeros(32), 32))
    check(EVP_PKEY_CTX_set1_hkdf_key(context, secret, Int32(secret.count)))
    check(EVP_PKEY_CTX_add1_hkdf_info(context, info, Int32(info.utf8.count)))
    check(EVP_PKEY_derive(context, &key, &count))
    return key
  }

  /// AES-256-CBC over whole blocks.
  static func cbc(encrypting: Bool, key: Bytes, iv: Bytes, _ data: Bytes) -> Bytes {
    let context = EVP_CIPHER_CTX_new()
    defer { EVP_CIPHER_CTX_free(context) }
    var output = Bytes.zeros(data.count + 16)
    var count = Int32(0)
    check(EVP_CipherInit_ex(context, EVP_aes_256_cbc(), nil, key, iv, encrypting ? 1 : 0))
    check(EVP_CIPHER_CTX_set_padding(context, 0))
    check(EVP_CipherUpdate(context, &output, &count, data, Int32(data.count)))
    return Bytes(output.prefix(Int(count)))
  }

  static let sealOverhead = 12 + 16

  /// AES-256-GCM, as nonce, ciphertext and tag.
  static func seal(_ data: Bytes, key: Bytes, boundTo associated: Bytes) -> Bytes {
    let context = EVP_CIPHER_CTX_new()
    defer { EVP_CIPHER_CTX_free(context) }
    let nonce = random(12)
    var output = Bytes.zeros(data.count)
    var tag = Bytes.zeros(16)
    var count = Int32(0)
    check(EVP_EncryptInit_ex(context, EVP_aes_256_gcm(), nil, key, nonce))
    check(EVP_EncryptUpdate(context, nil, &count, associated, Int32(associated.count)))
    check(EVP_EncryptUpdate(context, &output, &count, data, Int32(data.count)))
    check(EVP_EncryptFinal_ex(context, &tag, &count))
    check(EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, 16, &tag))
    return nonce + output + tag
  }

  static func unseal(_ box: Bytes, key: Bytes, boundTo associated: Bytes) -> Bytes? {
    guard box.count > sealOverhead else { return nil }
    let context = EVP_CIPHER_CTX_new()
    defer { EVP_CIPHER_CTX_free(context) }
    let data = Bytes(box.dropFirst(12).dropLast(16))
    var output = Bytes.zeros(data.count)
    var tag = Bytes(box.suffix(16))
    var count = Int32(0)
    check(EVP_DecryptInit_ex(context, EVP_aes_256_gcm(), nil, key, Bytes(box.prefix(12))))
    check(EVP_DecryptUpdate(context, nil, &count, associated, Int32(associated.count)))
    check(EVP_DecryptUpdate(context, &output, &count, data, Int32(data.count)))
    check(EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, 16, &tag))
    return EVP_DecryptFinal_ex(context, &tag, &count) > 0 ? output : nil
  }
}
