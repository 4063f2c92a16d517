import FoundationEssentials
import KeyGateFIDO
import KeyGateModel

extension Challenge {
  /// The bytes whose SHA-256 the key signs.
  package var signedData: Data { get throws { try enveloping(clientData) } }

  /// The same for the bytes of a log entry, which may be of an older format.
  func enveloping(_ clientData: Data) throws -> Data {
    try envelope?.clientData(around: sha256Bytes(clientData)) ?? clientData
  }
}
