import KeyGatePAMService
import Testing

private func request(_ bytes: [UInt8]) throws -> PamRequest {
  let length = try Frame.payloadLength(after: Array(bytes.prefix(4)), expecting: .request)
  return try PamRequest(payload: Array(bytes.dropFirst(4).prefix(length)))
}

/// The bytes that the module's own tests expect it to send.
private let sample = [1, 1, 0, 14, 2, 1, 1, 44] + Array("alice\0test".utf8)

@Suite(.timeLimited) struct FrameTests {
  @Test func readsTheModulesRequest() throws {
    let request = try request(sample)
    #expect(request.policy == .verify && request.timeout == .seconds(300) && request.isRemote)
    #expect(request.user == "alice" && request.service == "test")
  }

  @Test(arguments: [
    (0, 2), (1, 0), (1, 7), (2, 2), (4, 4), (5, 8), (5, 0x40), (6, 99), (8, 0xff), (9, 0), (13, 1),
  ])
  func aWrongByteIsRefused(index: Int, byte: UInt8) {
    var bytes = sample
    bytes[index] = byte
    #expect(throws: Frame.Garbled.self) { try request(bytes) }
  }

  @Test func aShortRequestIsRefused() {
    for length in 0..<10 {
      let frame = Frame(.request, payload: Array(sample[4..<4 + length]))
      #expect(throws: Frame.Garbled.self) { try request(frame.bytes) }
    }
  }

  @Test func longTextIsCutBetweenCharacters() {
    let frame = Frame(.info, text: String(repeating: "é", count: 400))
    #expect(String(validating: frame.payload, as: UTF8.self) == String(repeating: "é", count: 255))
  }
}
