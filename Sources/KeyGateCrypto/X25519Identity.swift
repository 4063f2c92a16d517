import CCrypto
import KeyGateOS

/// A file's key as age wrapped it for one X25519 recipient. None of it is secret.
package struct WrappedFileKey: Codable, Equatable, Sendable {
  package let share: [UInt8]
  package let body: [UInt8]

  /// Nil unless both have the size that age's specification demands.
  package init?(share: [UInt8], body: [UInt8]) {
    self.share = share
    self.body = body
    guard isSound else { return nil }
  }

  var isSound: Bool { share.count == 32 && body.count == 32 }
}

/// age's native identity, as https://age-encryption.org/v1 specifies it. libcrypto does each step.
package final class X25519Identity {
  private static let nonce = [UInt8](repeating: 0, count: 12)

  private let key: OpaquePointer

  /// `secret` has 32 bytes.
  package init(_ secret: SecretBytes) throws {
    let key = secret.withPointer { EVP_PKEY_new_raw_private_key(NID_X25519, nil, $0, secret.count) }
    guard let key else { throw LibcryptoError() }
    self.key = key
  }

  deinit { EVP_PKEY_free(key) }

  /// The public half, as `age1...`.
  package var recipient: String {
    get throws {
      Bech32.encode(SecretBytes(try publicKey()), prefix: "age").unprotectedText.lowercased()
    }
  }

  /// The file's key, or nil if none of `candidates` was wrapped for this identity.
  package func unwrap(_ candidates: [WrappedFileKey]) throws -> SecretBytes? {
    for wrapped in candidates where wrapped.isSound {
      guard let shared = sharedSecret(with: wrapped.share) else { continue }
      let wrappingKey = try Self.hkdf(shared, salt: wrapped.share + publicKey())
      if let fileKey = try Self.open(wrapped.body, with: wrappingKey) { return fileKey }
    }
    return nil
  }

  /// A file's key of 16 bytes, for an `age1...` recipient. Nil if that is none.
  package static func wrap(_ fileKey: SecretBytes, for recipient: String) throws -> WrappedFileKey?
  {
    let ephemeral = try X25519Identity(
      SecretBytes(count: 32) { try require(RAND_priv_bytes($0, 32)) })
    guard fileKey.count == 16, let peer = Bech32.decode(recipient, prefix: "age"),
      let shared = ephemeral.sharedSecret(with: peer)
    else { return nil }
    let share = try ephemeral.publicKey()
    return WrappedFileKey(
      share: share, body: try seal(fileKey, with: hkdf(shared, salt: share + peer)))
  }

  private func publicKey() throws -> [UInt8] {
    var bytes = [UInt8](repeating: 0, count: 32)
    var count = bytes.count
    try require(EVP_PKEY_get_raw_public_key(key, &bytes, &count))
    return bytes
  }

  /// Nil for a share that gives all zeros, which libcrypto refuses.
  private func sharedSecret(with share: [UInt8]) -> SecretBytes? {
    let peer = EVP_PKEY_new_raw_public_key(NID_X25519, nil, share, share.count)
    defer { EVP_PKEY_free(peer) }
    let context = EVP_PKEY_CTX_new(key, nil)
    defer { EVP_PKEY_CTX_free(context) }
    return try? SecretBytes(count: 32) { output in
      var count = 32
      try require(EVP_PKEY_derive_init(context))
      try require(EVP_PKEY_derive_set_peer(context, peer))
      try require(EVP_PKEY_derive(context, output, &count))
    }
  }

  private static func hkdf(_ secret: SecretBytes, salt: [UInt8]) throws -> SecretBytes {
    let info = Array("age-encryption.org/v1/X25519".utf8)
    let context = EVP_PKEY_CTX_new_id(NID_hkdf, nil)
    defer { EVP_PKEY_CTX_free(context) }
    try require(EVP_PKEY_derive_init(context))
    try require(EVP_PKEY_CTX_set_hkdf_md(context, EVP_sha256()))
    try require(EVP_PKEY_CTX_set1_hkdf_salt(context, salt, Int32(salt.count)))
    try require(secret.withPointer { EVP_PKEY_CTX_set1_hkdf_key(context, $0, Int32(secret.count)) })
    try require(EVP_PKEY_CTX_add1_hkdf_info(context, info, Int32(info.count)))
    var count = 32
    return try SecretBytes(count: count) { try require(EVP_PKEY_derive(context, $0, &count)) }
  }

  /// ChaCha20-Poly1305 with a nonce of zeros, since each key is used once.
  private static func seal(_ fileKey: SecretBytes, with key: SecretBytes) throws -> [UInt8] {
    guard let context = EVP_CIPHER_CTX_new() else { throw LibcryptoError() }
    defer { EVP_CIPHER_CTX_free(context) }
    var sealed = [UInt8](repeating: 0, count: 16)
    var tag = [UInt8](repeating: 0, count: 16)
    var count: Int32 = 0
    try require(
      key.withPointer { EVP_EncryptInit_ex(context, EVP_chacha20_poly1305(), nil, $0, nonce) })
    try require(fileKey.withPointer { EVP_EncryptUpdate(context, &sealed, &count, $0, 16) })
    // A stream cipher has nothing left to write here.
    try require(EVP_EncryptFinal_ex(context, &tag, &count))
    try require(EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, 16, &tag))
    return sealed + tag
  }

  /// The reverse of `seal`. Nil if the tag is wrong.
  private static func open(_ body: [UInt8], with key: SecretBytes) throws -> SecretBytes? {
    guard let context = EVP_CIPHER_CTX_new() else { throw LibcryptoError() }
    defer { EVP_CIPHER_CTX_free(context) }

    var tag = Array(body.suffix(16))
    var count: Int32 = 0
    try require(
      key.withPointer { EVP_DecryptInit_ex(context, EVP_chacha20_poly1305(), nil, $0, nonce) })
    try require(EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, 16, &tag))
    let fileKey = try SecretBytes(count: 16) {
      try require(EVP_DecryptUpdate(context, $0, &count, body, 16))
    }
    var nothing = [UInt8](repeating: 0, count: 16)
    return EVP_DecryptFinal_ex(context, &nothing, &count) == 1 ? fileKey : nil
  }
}
