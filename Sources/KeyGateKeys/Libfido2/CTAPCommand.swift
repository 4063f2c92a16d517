/// As much of an outgoing CTAP2 message as the link must know.
enum CTAPCommand: Equatable {
  case getInfo
  /// authenticatorClientPIN, with the PIN in it.
  case carriesPIN
  /// authenticatorClientPIN, for a count of tries, a key agreement or a fingerprint.
  case withoutPIN
  case other

  private static let getInfoByte: UInt8 = 4
  private static let clientPINByte: UInt8 = 6
  /// getPINRetries, getKeyAgreement, getPinUvAuthTokenUsingUvWithPermissions and getUVRetries.
  private static let subcommandsWithoutPIN: [UInt8] = [1, 2, 6, 7]

  /// `message` starts at the command byte.
  init(_ message: some Collection<UInt8>) {
    switch message.first {
    case Self.getInfoByte: self = .getInfo
    case Self.clientPINByte:
      // Canonical CBOR puts the map's header first, then `1: protocol`, then `2: subcommand`.
      // A message in any other form is taken to carry the PIN.
      let entry = Array(message.dropFirst(4).prefix(2))
      let isWithoutPIN = Self.subcommandsWithoutPIN.contains { entry == [2, $0] }
      self = isWithoutPIN ? .withoutPIN : .carriesPIN
    default: self = .other
    }
  }
}
