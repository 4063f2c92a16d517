/// A key's firmware. It lives on the key's thread, and what it holds is lost at unplugging.
final class Authenticator {
  let port: Port
  let transport: Transport
  var agreementKey = KeyPair(.es256)
  var token: Token?
  var wrongPINsInARow = 0
  var hasAcceptedPIN = false
  var hasBeenTouched = false
  /// What is left of a list that credential management has begun.
  var unlisted: [CBOR] = []
  var unfinishedFinger: UnfinishedFinger?

  init(port: Port) {
    self.port = port
    transport = Transport(port: port)
  }

  var memory: Memory { port.memory }
  var configuration: VirtualKey.Configuration { memory.configuration }

  func run() {
    transport.serve { call in
      if call.message.code == .powerUp { return powerUp() }
      if call.message.code == .u2f { return answerU2F(call.message.payload) }
      if call.operation == .getInfo, configuration.habits.infoAnswer == .unsorted {
        let entries: [CBOR] = [3, .bytes(configuration.aaguid), 1, .array(["U2F_V2", "FIDO_2_0"])]
        return [0, 0xa2] + entries.flatMap(\.encoded)
      }
      do throws(Status) {
        return try [0] + (answer(call)?.encoded ?? [])
      } catch {
        return [error.rawValue]
      }
    }
  }

  /// A reader has reset the card, which loses what unplugging would.
  private func powerUp() -> Bytes {
    agreementKey = KeyPair(.es256)
    token = nil
    wrongPINsInARow = 0
    hasAcceptedPIN = false
    hasBeenTouched = false
    unfinishedFinger = nil
    return []
  }

  private func answer(_ call: Call) throws(Status) -> CBOR? {
    guard call.message.payload.count <= configuration.limits.maxMsgSize ?? .max else {
      throw .requestTooLarge
    }
    guard let parameters = call.parameters else { throw .invalidCBOR }
    if configuration.habits.blocksTouchWithPIN,
      [.makeCredential, .getAssertion].contains(call.operation)
    {
      try checkPINIsNotBlocked()
    }
    switch call.operation {
    case .getInfo: return configuration.info
    case .makeCredential: return try makeCredential(parameters)
    case .getAssertion: return try getAssertion(parameters)
    case .clientPIN: return try clientPIN(parameters)
    case .credentialManagement where configuration.listsResidentCredentials,
      .credentialManagementPreview where configuration.listsResidentCredentials:
      return try credentialManagement(parameters)
    case .bioEnrollment where configuration.bioCommands.contains(.standard),
      .bioEnrollmentPreview where configuration.bioCommands.contains(.preview):
      return try bioEnrollment(parameters)
    case .config where configuration.takesConfigCommand:
      try toggleAlwaysUv(parameters)
      return nil
    case .selection where configuration.kind == .ctap21:
      try awaitTouch()
      return nil
    default: throw .invalidCommand
    }
  }

  /// The first credential of an allow or exclude list that the key owns and may reveal.
  func find(in list: [CBOR], relyingParty: Bytes, verified: Bool) throws(Status) -> Credential? {
    let configuration = configuration
    let ids = list.compactMap { $0["id"]?.bytes }
    guard list.count <= configuration.limits.maxCredentialCountInList ?? .max,
      ids.allSatisfy({ $0.count <= configuration.maxCredentialIDLength ?? .max })
    else { throw .limitExceeded }
    if configuration.habits.locksUntilPIN, configuration.hasPIN, !hasAcceptedPIN { return nil }
    for id in ids {
      let credential = Credential(id: id, relyingParty: relyingParty, memory: memory)
      if let credential, verified || credential.protection < 3 { return credential }
    }
    return nil
  }
}
