import Glibc
import KeyGate
import KeyGateSimulator
import KeyGateTestSupport
import Synchronization
import Testing

/// These run in process, so that `make test-races` can put them under ThreadSanitizer.
@Suite(.timeLimited) struct HostileKeyTests {
  private func enrolled(_ kind: VirtualKey.Kind) async throws -> (Home, VirtualKey, KeyGateContext)
  {
    let home = try Home()
    let key = VirtualKey {
      $0.kind = kind
      $0.pin = "1234"
    }
    var context = KeyGateContext(virtualKeys: [key], home: home.path)
    context.pinProvider = { _ in SecretBytes("1234") }
    context.timeout = .seconds(600)
    try await context.enroll()
    return (home, key, context)
  }

  private static func damage(_ reply: [UInt8], _ random: inout Seeded) -> [UInt8] {
    func noise(_ count: Int) -> [UInt8] {
      (0..<count).map { _ in .random(in: 0...255, using: &random) }
    }
    switch Int.random(in: 0..<5, using: &random) {
    case 0: return Array(reply.prefix(.random(in: 0..<max(reply.count - 2, 1), using: &random)))
    case 1: return reply.prefix(1) + noise(.random(in: 2100...7000, using: &random))
    case 2: return reply.prefix(1) + noise(reply.count)
    case 3: return [.random(in: 1...255, using: &random)]
    default: return reply.prefix(1) + [0xa1, 0x01, 0x5b] + noise(8)
    }
  }

  @Test(arguments: VirtualKey.Kind.allCases)
  func aDamagedReplyAtAnyStepNeverApproves(kind: VirtualKey.Kind) async throws {
    var (home, key, context) = try await enrolled(kind)
    let policy: Policy = kind == .u2f ? .touch : .verify
    key.clearRecord()
    try await context.evaluatePolicy(policy, localizedReason: "count the steps")
    let steps = key.record.requests.count
    context.timeout = .seconds(1)
    for seed in 0..<steps * 8 {
      // Everything from this step on is damaged, so no signature can get through whole.
      let state = Mutex((random: Seeded(state: UInt64(seed)), step: 0))
      key.configuration.rewriteReply = { _, reply in
        state.withLock { state in
          state.step += 1
          return state.step > seed % steps ? Self.damage(reply, &state.random) : reply
        }
      }
      unlink(home[Home.state])
      await #expect(throws: KeyGateError.self, "seed \(seed)") {
        try await context.evaluatePolicy(policy, localizedReason: "hostile")
      }
    }
  }

  @Test func aDamagedEnrolmentSavesNothing() async throws {
    for seed in 0..<40 {
      let home = try Home()
      let state = Mutex((random: Seeded(state: UInt64(seed)), step: 0))
      let key = VirtualKey {
        $0.rewriteReply = { _, reply in
          state.withLock { state in
            state.step += 1
            return state.step > seed % 7 ? Self.damage(reply, &state.random) : reply
          }
        }
      }
      var context = KeyGateContext(virtualKeys: [key], home: home.path)
      context.timeout = .seconds(1)
      await #expect(throws: KeyGateError.self, "seed \(seed)") { try await context.enroll() }
      #expect(!home.has(Home.keys))
    }
  }

  @Test func oneFlippedBitOfWhatIsSignedNeverApproves() async throws {
    let (home, key, context) = try await enrolled(.ctap21)
    key.configuration.omitsSoleCredential = true
    // The authenticator data and the signature fill the reply from its sixth byte on.
    for index in 5..<112 {
      key.configuration.rewriteReply = { request, reply in
        guard request.command == .getAssertion else { return reply }
        var reply = reply
        reply[min(index, reply.count - 1)] ^= 1 << UInt8(index % 8)
        return reply
      }
      unlink(home[Home.state])
      await #expect(throws: KeyGateError.self, "byte \(index)") {
        try await context.evaluatePolicy(.touch, localizedReason: "hostile")
      }
    }
  }

  @Test func brokenFramingNeverApprovesOrHangs() async throws {
    var (home, key, context) = try await enrolled(.ctap21)
    context.timeout = .seconds(1)
    defer { withExtendedLifetime(home) {} }
    let breaks: [@Sendable ([UInt8]) -> [[UInt8]]] = [
      { [Array($0.prefix(10))] }, { $0[4] < 0x80 ? [] : [$0] }, { $0[4] < 0x80 ? [$0, $0] : [$0] },
      { [$0.prefix(5) + [0xff, 0xff] + $0.dropFirst(7)] }, { [[1, 2, 3, 4] + $0.dropFirst(4)] },
    ]
    for rewrite in breaks {
      key.configuration.rewriteReport = rewrite
      await #expect(throws: KeyGateError.self) {
        try await context.evaluatePolicy(.touch, localizedReason: "hostile")
      }
    }
  }

  @Test(arguments: [VirtualKey.Kind.ctap20, .ctap21])
  func cancelRacesTouchAndUnplug(kind: VirtualKey.Kind) async throws {
    let (home, key, context) = try await enrolled(kind)
    key.configuration.touch = .manual
    var random = Seeded(state: 7)
    for round in 0..<100 {
      key.replug()
      key.clearRecord()
      let request = Task {
        try await context.evaluatePolicy(.touch, localizedReason: "race")
      }
      if round.isMultiple(of: 2) {
        while !key.isBlinking { try await Task.sleep(for: .milliseconds(1)) }
      }
      let moves: [() -> Void] = [
        { request.cancel() }, { key.touch() }, { if round % 3 == 0 { key.unplug() } },
      ]
      for move in moves.shuffled(using: &random) {
        try await Task.sleep(for: .microseconds(Int.random(in: 0..<2000, using: &random)))
        move()
      }
      switch await request.result {
      case .success: #expect(key.touchCount == 1)
      case .failure(let error):
        #expect(
          [.cancelled, .unplugged, .noKey].contains((error as? KeyGateError)?.code), "\(error)")
      }
      #expect(try await context.attemptStatus().remaining == 3)
    }
    withExtendedLifetime(home) {}
  }
}
