import Glibc
import KeyGateOS
import KeyGateSimulator
import Testing

/// A CTAPHID client that works report by report.
private final class Client {
  let descriptor: Int32
  var channel: [UInt8] = [0xff, 0xff, 0xff, 0xff]

  init(_ key: VirtualKey) throws {
    descriptor = try #require(key.connect())
    send(0x86, [1, 2, 3, 4, 5, 6, 7, 8])
    channel = Array(try #require(receive()).payload[8..<12])
  }

  deinit { close(descriptor) }

  func send(_ command: UInt8, _ payload: [UInt8] = []) {
    var header = channel + [command, UInt8(payload.count >> 8), UInt8(payload.count & 0xff)]
    var rest = payload[...]
    var sequence = UInt8(0)
    repeat {
      let report = [0] + header + rest.prefix(64 - header.count) + repeatElement(0, count: 64)
      #expect(write(descriptor, report, 65) == 65)
      rest = rest.dropFirst(64 - header.count)
      header = channel + [sequence]
      sequence = sequence + 1
    } while !rest.isEmpty
  }

  /// The first report of the next message on this channel, or nil at hang-up.
  func receive(keepalives: Bool = false) -> (command: UInt8, payload: [UInt8])? {
    var report = [UInt8](repeating: 0, count: 64)
    var watched = pollfd(fd: descriptor, events: Int16(POLLIN), revents: 0)
    while true {
      if poll(&watched, 1, 60_000) == 0 { Issue.record("the key neither answered nor hung up") }
      guard watched.revents != 0, read(descriptor, &report, 64) == 64 else { return nil }
      if report.starts(with: channel), report[4] >= 0x80, keepalives || report[4] != 0xbb {
        return (report[4], Array(report[7...].prefix(Int(report[5]) << 8 | Int(report[6]))))
      }
    }
  }

  func ask(_ request: [UInt8]) -> [UInt8]? {
    send(0x90, request)
    return receive()?.payload
  }
}

@Suite(.timeLimited) struct PeerTransportTests {
  private let getInfo: [UInt8] = [0x04]
  private let selection: [UInt8] = [0x0b]

  @Test func aWaitingKeySendsKeepalivesUntilCancelled() async throws {
    try await Peer.blocking {
      let key = VirtualKey { $0.touch = .manual }
      let client = try Client(key)
      client.send(0x90, selection)
      for _ in 0..<2 { #expect(try #require(client.receive(keepalives: true)) == (0xbb, [2])) }
      #expect(key.isBlinking)
      client.send(0x91)
      #expect(try #require(client.receive()) == (0x90, [0x2d]))
      #expect(!key.isBlinking && key.touchCount == 0)
      #expect(key.record.requests == [.initialize, .other, .cancel])
    }
  }

  @Test func earlyTouchesAndCancelsAreLost() async throws {
    try await Peer.blocking {
      let key = VirtualKey { $0.touch = .manual }
      let client = try Client(key)
      #expect(!key.touch())
      client.send(0x91)
      client.send(0x90, selection)
      #expect(key.waitUntilBlinking() && key.touch())
      #expect(client.receive()?.payload == [0])
      #expect(key.touchCount == 1)
    }
  }

  @Test func blinkingOutlastsItsClientAndKeepsOthersOutUntilAnInit() async throws {
    try await Peer.blocking {
      let key = VirtualKey { $0.touch = .manual }
      let other = try Client(key)
      try Client(key).send(0x90, selection)
      #expect(key.waitUntilBlinking())
      other.send(0x90, getInfo)
      #expect(try #require(other.receive()) == (0xbf, [0x06]))
      #expect(key.isBlinking)
      _ = try Client(key)
      #expect(!key.isBlinking)
    }
  }

  @Test func aKeyHangsUpWhenUnpluggedByAHookOrReleased() async throws {
    try await Peer.blocking {
      var key: VirtualKey? = VirtualKey()
      key?.configuration.onRequest = { [weak key] in if $0 == .getInfo { key?.unplug() } }
      #expect(try Client(#require(key)).ask(getInfo) == nil)
      #expect(key?.connect() == nil)
      key?.replug()
      let client = try Client(#require(key))
      key = nil
      #expect(client.receive() == nil)
    }
  }

  @Test func aHungKeyStaysSilentFromItsCommandOn() async throws {
    try await Peer.blocking {
      let key = VirtualKey { $0.responsiveness = .hangs(at: .getInfo) }
      key.configuration.onRequest = { [weak key] in if $0 == .cancel { key?.unplug() } }
      let client = try Client(key)
      client.send(0x90, getInfo)
      client.send(0x81, [1])
      client.send(0x91)
      #expect(client.receive() == nil)
      #expect(key.record.requests == [.initialize, .getInfo, .other, .cancel])
    }
  }

  @Test func hooksRewriteRepliesAndReports() async throws {
    try await Peer.blocking {
      let key = VirtualKey { $0.rewriteReply = { $0 == .getInfo ? [0x7f] : $1 } }
      let client = try Client(key)
      key.configuration.rewriteReport = { [$0, $0] }
      #expect(client.ask(getInfo) == [0x7f])
      #expect(client.receive()?.payload == [0x7f])
    }
  }

  @Test func limitsHoldUnadvertisedAndBadCBORIsRefused() async throws {
    @Sendable func getAssertion(entries: UInt8, idLength: UInt8) -> [UInt8] {
      let entry: [UInt8] = [0xa1, 0x62, 0x69, 0x64, 0x58, idLength] + (0..<idLength)
      return [0x02, 0xa3, 1, 0x61, 0x78, 2, 0x41, 0, 3, 0x80 + entries]
        + (0..<entries).flatMap { _ in entry }
    }
    try await Peer.blocking { [refused = [(3, 32), (1, 129)].map(getAssertion)] in
      let key = VirtualKey {
        $0.limits.maxCredentialCountInList = 2
        $0.limits.maxMsgSize = 200
        $0.limits.areAdvertised = false
      }
      let client = try Client(key)
      #expect(refused.map(client.ask) == [[0x15], [0x15]])
      #expect(client.ask(getAssertion(entries: 2, idLength: 32)) == [0x2e])
      #expect(client.ask(getAssertion(entries: 2, idLength: 128)) == [0x39])
      #expect(client.ask([0x02, 0xa3, 1]) == [0x12])
    }
  }
}
