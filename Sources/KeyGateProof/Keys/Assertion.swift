import FoundationEssentials

/// A key's signature and the data that it covers.
package struct Assertion: Codable, Equatable, Sendable {
  /// Wrapped in a CBOR byte string, as libfido2 gives and takes it.
  package let authenticatorData: Data
  package let signature: Data

  package init(authenticatorData: Data, signature: Data) {
    self.authenticatorData = authenticatorData
    self.signature = signature
  }
}
