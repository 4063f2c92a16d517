import Glibc

/// The last line is a caller's value for every slot.
func checkRule(_ bytes: [UInt8]) {
  // Nested repeats would each use up a pattern's time limit.
  let repeats = bytes.indices.dropLast().count {
    bytes[$0] == UInt8(ascii: "{") && !bytes[$0 + 1].isASCIILetter
  }
  guard repeats <= 1, bytes.count(where: "*+".utf8.contains) <= 6 else { return }
  let end = bytes.lastIndex(of: 0x0a) ?? bytes.count
  guard let rule = try? RuleParser.parse(Array(bytes[..<end])) else { return }
  let value = String(decoding: bytes[end...].dropFirst(), as: UTF8.self)
  let values = rule.slots.map { _ in value }
  guard
    let line = try? rule.commandLine(with: values, ruleName: "x", { try $0.trial(of: $1).verdict })
  else { return }
  precondition(line.count == rule.command.value.arguments.count + 1)
  precondition(line[0].utf8.first == UInt8(ascii: "/"))
  precondition(!line.joined().utf8.contains(0))
}

/// Each line is read as a frame's message by each end, and the whole as a stream from a caller.
func checkFrames(_ bytes: [UInt8]) {
  read(bytes, as: RuleRequest.self) { try? $0.check() }
  for line in bytes.split(separator: 0x0a) {
    let frame = [0, 0, 0, 1, 0, 0, UInt8(line.count >> 8), UInt8(line.count & 0xff)] + line
    read(frame, as: RuleRequest.self) { try? $0.check() }
    read(frame, as: PromptMessage.self) { _ in }
    read(frame, as: RuleReply.self) { _ in }
    let (socket, peer) = connection(thatGives: frame)
    defer { withExtendedLifetime(peer) {} }
    _ = try? Channel(toAnyUser: socket, limits: .narrow)
      .receive(oneOf: PromptAnswer.allCases, by: nil, nil)
  }
}

private func read<Message: Codable>(_ bytes: [UInt8], as: Message.Type, _ use: (Message) -> Void) {
  let (socket, peer) = connection(thatGives: bytes)
  defer { withExtendedLifetime(peer) {} }
  let channel = try! Channel(toAnyUser: socket, limits: .narrow)
  while let delivery = try? channel.receive(Message.self, by: nil) { use(delivery.message) }
}

extension UInt8 {
  fileprivate var isASCIILetter: Bool { isAlphanumeric && !isDigit }
}
