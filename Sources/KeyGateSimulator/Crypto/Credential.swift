/// A non-discoverable credential: its ID is its private key, sealed under the key's secret.
struct Credential {
  let id: Bytes
  let key: KeyPair
  /// The credProtect level, from 1 to 3.
  let protection: Int
  let hasHMACSecret: Bool

  private static let algorithms = VirtualKey.Algorithm.allCases
  private static let headerLength = 3

  static func idLength(_ algorithm: VirtualKey.Algorithm) -> Int {
    Crypto.sealOverhead + headerLength + algorithm.secretLength
  }

  init(
    _ algorithm: VirtualKey.Algorithm, protection: Int = 1, hasHMACSecret: Bool = false,
    relyingParty: Bytes, memory: Memory
  ) {
    key = KeyPair(algorithm)
    self.protection = protection
    self.hasHMACSecret = hasHMACSecret
    let index = Self.algorithms.prefix { $0 != algorithm }.count
    let contents = [UInt8(index), UInt8(protection), hasHMACSecret ? 1 : 0] + key.secret
    let length = memory.configuration.minCredentialIDLength - Crypto.sealOverhead
    id = Crypto.seal(contents.padded(to: length), key: memory.secret, boundTo: relyingParty)
  }

  /// Nil unless this key made `id` for this relying party.
  init?(id: Bytes, relyingParty: Bytes, memory: Memory) {
    guard let contents = Crypto.unseal(id, key: memory.secret, boundTo: relyingParty) else {
      return nil
    }
    let algorithm = Self.algorithms[Int(contents[0])]
    let secret = contents.dropFirst(Self.headerLength).prefix(algorithm.secretLength)
    key = KeyPair(algorithm, secret: Bytes(secret))
    self.id = id
    protection = Int(contents[1])
    hasHMACSecret = contents[2] == 1
  }

  func hmacSecret(salt: Bytes, verified: Bool) -> Bytes {
    Crypto.hmac(key: Crypto.hkdf(key.secret, info: verified ? "verified" : "unverified"), salt)
  }
}
