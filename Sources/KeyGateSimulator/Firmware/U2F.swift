/// U2F, which every kind of key speaks unless alwaysUv is on.
extension Authenticator {
  private enum Word: UInt16, Error {
    case success = 0x9000
    case wrongLength = 0x6700
    case conditionsNotSatisfied = 0x6985
    case wrongData = 0x6a80
    case unsupported = 0x6d00
  }

  func answerU2F(_ payload: Bytes) -> Bytes {
    do {
      return try perform(APDU(payload)) + Bytes(bigEndian: Word.success.rawValue)
    } catch {
      return Bytes(bigEndian: error.rawValue)
    }
  }

  private func perform(_ request: APDU?) throws(Word) -> Bytes {
    guard let request else { throw .wrongLength }
    guard let command = request.command, configuration.kind == .u2f || !configuration.alwaysUv
    else { throw .unsupported }
    if command == .version { return Bytes("U2F_V2".utf8) }
    let data = request.data
    guard data.count >= 64 else { throw .wrongLength }
    let challenge = Bytes(data[..<32])
    let relyingParty = Bytes(data[32..<64])
    if command == .register { return try register(challenge, relyingParty) }

    guard data.count > 64, data.count == 65 + Int(data[64]) else { throw .wrongLength }
    guard
      let credential = Credential(
        id: Bytes(data[65...]), relyingParty: relyingParty, memory: memory),
      credential.key.algorithm == .es256, credential.protection < 3
    else { throw .wrongData }
    guard command == .authenticate, pollTouch() else { throw .conditionsNotSatisfied }
    port.pause(configuration.latency.perSignature)
    let assertion = assert(
      credential, relyingParty: relyingParty, challenge: challenge, flags: .present)
    return assertion.data.dropFirst(32) + assertion.signature
  }

  private func register(_ challenge: Bytes, _ relyingParty: Bytes) throws(Word) -> Bytes {
    guard pollTouch() else { throw .conditionsNotSatisfied }
    port.pause(configuration.latency.perSignature)
    let credential = Credential(.es256, relyingParty: relyingParty, memory: memory)
    guard let length = UInt8(exactly: credential.id.count) else { throw .wrongLength }
    let point = credential.key.point
    let signer = KeyPair(.es256)
    let signed = Bytes([[0], relyingParty, challenge, credential.id, point].joined())
    return Bytes(
      [[5], point, [length], credential.id, signer.certificate(), signer.sign(signed)].joined())
  }
}
