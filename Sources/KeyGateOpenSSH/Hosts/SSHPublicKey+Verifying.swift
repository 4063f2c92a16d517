import CCrypto
import KeyGateOS

// Has libcrypto check a signature by a host key or a certificate authority.
extension SSHPublicKey {
  /// One of SSH's signature algorithms.
  private struct Algorithm {
    /// The object identifiers of RFC 8410, RFC 3279 and RFC 5480.
    static let ed25519 = identifier([0x2b, 0x65, 0x70])
    static let rsa = identifier([0x2a, 0x86, 0x48, 0x86, 0xf7, 0x0d, 0x01, 0x01, 0x01])
    static let ecdsa = identifier([0x2a, 0x86, 0x48, 0xce, 0x3d, 0x02, 0x01])
    static let p256 = identifier([0x2a, 0x86, 0x48, 0xce, 0x3d, 0x03, 0x01, 0x07])
    static let p384 = identifier([0x2b, 0x81, 0x04, 0x00, 0x22])
    static let p521 = identifier([0x2b, 0x81, 0x04, 0x00, 0x23])

    enum Family {
      case ed25519, rsa
      case ecdsa(curve: [UInt8])
    }

    let keyType: String
    let family: Family
    /// libcrypto's name for it. Ed25519 takes none.
    let digest: String?

    private static func identifier(_ bytes: [UInt8]) -> [UInt8] { DER.objectIdentifier.of(bytes) }
  }

  private static let algorithms: [String: Algorithm] = [
    "ssh-ed25519": Algorithm(keyType: "ssh-ed25519", family: .ed25519, digest: nil),
    "rsa-sha2-256": Algorithm(keyType: "ssh-rsa", family: .rsa, digest: "SHA256"),
    "rsa-sha2-512": Algorithm(keyType: "ssh-rsa", family: .rsa, digest: "SHA512"),
    "ecdsa-sha2-nistp256": Algorithm(
      keyType: "ecdsa-sha2-nistp256", family: .ecdsa(curve: Algorithm.p256), digest: "SHA256"),
    "ecdsa-sha2-nistp384": Algorithm(
      keyType: "ecdsa-sha2-nistp384", family: .ecdsa(curve: Algorithm.p384), digest: "SHA384"),
    "ecdsa-sha2-nistp521": Algorithm(
      keyType: "ecdsa-sha2-nistp521", family: .ecdsa(curve: Algorithm.p521), digest: "SHA512"),
  ]

  /// False too for an algorithm that is not listed here.
  func hasSigned(_ data: [UInt8], with signature: [UInt8]) -> Bool {
    (try? verify(data, signature)) != nil
  }

  private func verify(_ data: [UInt8], _ sshSignature: [UInt8]) throws {
    var reader = SSHReader(sshSignature)
    guard let algorithm = Self.algorithms[try reader.text()] else { throw MalformedSSHData() }
    var signature = try reader.string()
    if case .ecdsa = algorithm.family {
      let sizeOfP521 = 66
      signature = try DER.signature(ofECDSA: signature, curveSize: sizeOfP521)
    }

    let key = try subjectPublicKeyInfo(for: algorithm).withUnsafeBufferPointer { der in
      var start = der.baseAddress
      return d2i_PUBKEY(nil, &start, der.count)
    }
    let context = EVP_MD_CTX_new()
    defer {
      EVP_MD_CTX_free(context)
      EVP_PKEY_free(key)
    }
    guard key != nil, context != nil else { throw LibcryptoError() }
    let digest = algorithm.digest.flatMap { EVP_get_digestbyname($0) }
    try require(EVP_DigestVerifyInit(context, nil, digest, nil, key))
    try require(EVP_DigestVerify(context, signature, signature.count, data, data.count))
  }

  private func subjectPublicKeyInfo(for algorithm: Algorithm) throws -> [UInt8] {
    func info(_ kind: [UInt8], key: [UInt8]) -> [UInt8] {
      let noUnusedBits: [UInt8] = [0]
      return DER.sequence.of(DER.sequence.of(kind), DER.bitString.of(noUnusedBits, key))
    }
    var reader = SSHReader(plain ?? [])
    try reader.expect(algorithm.keyType.sshString)
    switch algorithm.family {
    case .ed25519:
      return info(Algorithm.ed25519, key: try reader.string())
    case .rsa:
      let exponent = DER.integer.of(try reader.string())
      let modulus = DER.integer.of(try reader.string())
      return info(Algorithm.rsa + DER.null.of(), key: DER.sequence.of(modulus, exponent))
    case .ecdsa(let curve):
      // The curve's name only repeats the type.
      _ = try reader.string()
      return info(Algorithm.ecdsa + curve, key: try reader.string())
    }
  }
}
