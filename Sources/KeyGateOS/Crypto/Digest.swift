import CCrypto
import FoundationEssentials

/// A SHA-256 of bytes that come in parts, and that may be secret.
package final class Digest {
  private let context = EVP_MD_CTX_new()

  package init() throws {
    guard context != nil else { throw LibcryptoError() }
    try require(EVP_DigestInit_ex(context, EVP_sha256(), nil))
  }

  deinit { EVP_MD_CTX_free(context) }

  package static func of(_ bytes: SecretBytes) throws -> SecretBytes {
    let digest = try Digest()
    try bytes.withUnsafeBytes(digest.add)
    return try digest.finish()
  }

  package func add(_ bytes: UnsafeRawBufferPointer) throws {
    try require(EVP_DigestUpdate(context, bytes.baseAddress, bytes.count))
  }

  package func finish() throws -> SecretBytes {
    try SecretBytes(count: 32) { try require(EVP_DigestFinal_ex(context, $0, nil)) }
  }
}

/// The SHA-256 of bytes that are no secret.
package func sha256Bytes(_ data: Data) throws -> Data {
  try Digest.of(SecretBytes(data)).withUnsafeBytes { Data($0) }
}

/// The same in hexadecimal.
package func sha256(_ data: Data) throws -> String { try sha256Bytes(data).map(\.hexText).joined() }

/// The SHA-256 of an SSH public key, as `ssh-keygen -l` prints it.
package func sshFingerprint(ofKey key: [UInt8]) throws -> String {
  "SHA256:" + (try sha256Bytes(Data(key))).base64EncodedString().filter { $0 != "=" }
}

extension SecretBytes {
  /// `count` bytes that a C function writes.
  package convenience init(count: Int, filledBy fill: (UnsafeMutablePointer<UInt8>) throws -> Void)
    rethrows
  {
    self.init(repeatElement(0, count: count))
    try withPointer { try fill(UnsafeMutablePointer(mutating: $0)) }
  }

  package func withPointer<Result>(_ body: (UnsafePointer<UInt8>) throws -> Result) rethrows
    -> Result
  {
    try withUnsafeBytes { try body($0.baseAddress!.assumingMemoryBound(to: UInt8.self)) }
  }
}
