import CCrypto
import FoundationEssentials
import KeyGateOS

/// A time-based one-time password, as RFC 6238 defines it.
public struct OneTimeCode: Equatable, Sendable {
  /// The digits to type.
  public let digits: String
  /// When the next code takes over.
  public let expiry: Date

  package init(_ seed: OneTimeSeed, at time: Date) throws {
    let step = UInt64(max(time.timeIntervalSince1970, 0)) / UInt64(seed.period)
    let message = withUnsafeBytes(of: step.bigEndian, Array.init)
    var mac = [UInt8](repeating: 0, count: Int(EVP_MAX_MD_SIZE))
    var size: UInt32 = 0
    let result = seed.key.withPointer { key in
      HMAC(seed.hash.digest, key, Int32(seed.key.count), message, message.count, &mac, &size)
    }
    guard result != nil else { throw LibcryptoError() }
    // RFC 4226, section 5.3: the last four bits say where 31 bits are taken from.
    let offset = Int(mac[Int(size) - 1] & 0x0f)
    let number = mac[offset..<offset + 4].reduce(0) { $0 << 8 | Int($1) } & 0x7fff_ffff
    digits = String(
      (String(repeating: "0", count: seed.length) + String(number)).suffix(seed.length))
    expiry = Date(timeIntervalSince1970: Double((step + 1) * UInt64(seed.period)))
  }
}

extension OneTimeSeed.Hash {
  fileprivate var digest: OpaquePointer? {
    switch self {
    case .sha1: EVP_sha1()
    case .sha256: EVP_sha256()
    case .sha512: EVP_sha512()
    }
  }
}
