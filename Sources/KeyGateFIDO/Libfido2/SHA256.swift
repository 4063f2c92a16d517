import CFido2
import FoundationEssentials

/// The SHA-256 of `data`, which is not empty, in hexadecimal.
package func sha256(_ data: Data) throws -> String {
  try sha256Bytes(data).map(\.hexText).joined()
}

/// libfido2 hashes client data, so KeyGate needs no other library for this.
package func sha256Bytes(_ data: Data) throws -> Data {
  initializeFido()
  return try withAssertion(over: data, relyingParty: "keygate") { assertion in
    let digest = UnsafeBufferPointer(
      start: fido_assert_clientdata_hash_ptr(assertion),
      count: fido_assert_clientdata_hash_len(assertion))
    return Data(digest)
  }
}
