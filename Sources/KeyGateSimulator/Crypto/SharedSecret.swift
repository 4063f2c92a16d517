/// The keys that protect a PIN, a token or a salt on its way between client and key.
struct SharedSecret {
  let version: VirtualKey.PINProtocol
  private let hmacKey: Bytes
  private let aesKey: Bytes

  init(_ version: VirtualKey.PINProtocol, agreed: Bytes) {
    self.version = version
    hmacKey = version == .one ? Crypto.sha256(agreed) : Crypto.hkdf(agreed, info: "CTAP2 HMAC key")
    aesKey = version == .one ? hmacKey : Crypto.hkdf(agreed, info: "CTAP2 AES key")
  }

  private var ivLength: Int { version == .one ? 0 : 16 }

  func encrypt(_ data: Bytes) -> Bytes {
    let iv = version == .one ? [] : Crypto.random(ivLength)
    return iv + Crypto.cbc(encrypting: true, key: aesKey, iv: iv.padded(to: 16), data)
  }

  func decrypt(_ data: Bytes) throws(Status) -> Bytes {
    guard data.count > ivLength, data.count.isMultiple(of: 16) else { throw .invalidParameter }
    let iv = Bytes(data.prefix(ivLength)).padded(to: 16)
    return Crypto.cbc(encrypting: false, key: aesKey, iv: iv, Bytes(data.dropFirst(ivLength)))
  }

  func verify(_ tag: Bytes, over data: Bytes) throws(Status) {
    guard tag == version.authenticate(data, key: hmacKey) else { throw .pinAuthInvalid }
  }
}

extension VirtualKey.PINProtocol {
  func authenticate(_ data: Bytes, key: Bytes) -> Bytes {
    Bytes(Crypto.hmac(key: key, data).prefix(self == .one ? 16 : 32))
  }
}
