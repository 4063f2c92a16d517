/// The CTAP error codes that a key gives.
enum Status: UInt8, Error {
  case invalidCommand = 0x01
  case invalidParameter = 0x02
  case invalidLength = 0x03
  case invalidSequence = 0x04
  case channelBusy = 0x06
  case invalidChannel = 0x0b
  case invalidCBOR = 0x12
  case missingParameter = 0x14
  case limitExceeded = 0x15
  case fingerprintDatabaseFull = 0x17
  case credentialExcluded = 0x19
  case unsupportedAlgorithm = 0x26
  case operationDenied = 0x27
  case unsupportedOption = 0x2b
  case invalidOption = 0x2c
  case keepaliveCancel = 0x2d
  case noCredentials = 0x2e
  case userActionTimeout = 0x2f
  case notAllowed = 0x30
  case pinInvalid = 0x31
  case pinBlocked = 0x32
  case pinAuthInvalid = 0x33
  case pinAuthBlocked = 0x34
  case pinNotSet = 0x35
  case pinRequired = 0x36
  case pinPolicyViolation = 0x37
  case requestTooLarge = 0x39
  case actionTimeout = 0x3a
  case upRequired = 0x3b
  case uvBlocked = 0x3c
  case invalidSubcommand = 0x3e
  case uvInvalid = 0x3f
}

/// Unwraps a parameter that a request must have.
func required<Value>(_ value: Value?) throws(Status) -> Value {
  guard let value else { throw .missingParameter }
  return value
}
