/// A message, decoded far enough to record and dispatch it.
struct Call {
  enum Operation: UInt8 {
    case makeCredential = 0x01
    case getAssertion = 0x02
    case getInfo = 0x04
    case clientPIN = 0x06
    case bioEnrollment = 0x09
    case credentialManagement = 0x0a
    case selection = 0x0b
    case config = 0x0d
    case bioEnrollmentPreview = 0x40
    case credentialManagementPreview = 0x41
  }

  let message: Message
  let operation: Operation?
  /// Nil if they are not valid CBOR.
  let parameters: CBOR?

  init(_ message: Message) {
    self.message = message
    operation = message.code == .cbor ? message.payload.first.flatMap(Operation.init) : nil
    let body = Bytes(message.payload.dropFirst())
    parameters = operation == nil || body.isEmpty ? .map([:]) : CBOR(decoding: body)
  }

  var request: VirtualKey.Request {
    switch (message.code, operation) {
    case (.initialize, _): .initialize
    case (.cancel, _): .cancel
    case (.u2f, _): APDU(message.payload)?.command.map { .u2f($0) } ?? .other
    case (_, .getInfo): .getInfo
    case (_, .makeCredential): .makeCredential
    case (_, .getAssertion):
      .getAssertion(
        up: parameters?[5]?["up"]?.bool ?? true, credentials: parameters?[3]?.array?.count ?? 0)
    case (_, .clientPIN):
      parameters?[2]?.int.flatMap(VirtualKey.PINCommand.init).map { .clientPIN($0) } ?? .other
    case (_, .bioEnrollment), (_, .bioEnrollmentPreview):
      parameters?[2]?.int.flatMap(VirtualKey.BioSubcommand.init).map { .bioEnrollment($0) }
        ?? .other
    default: .other
    }
  }
}

/// A U2F request, in ISO 7816's extended form.
struct APDU {
  let command: VirtualKey.U2FCommand?
  let data: Bytes

  init?(_ bytes: Bytes) {
    guard bytes.count >= 4 else { return nil }
    data = Bytes(bytes.dropFirst(7).prefix(bytes.dropFirst(5).prefix(2).bigEndianValue))
    command =
      switch (bytes[1], bytes[2]) {
      case (1, _): .register
      case (2, 7): .check
      case (2, 3): .authenticate
      case (3, _): .version
      default: nil
      }
  }
}
