import Glibc
import KeyGate
import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// Which answers approve a request, and what the others cost.
@Suite(.timeLimited) struct ApprovalTests {
  let desk: SimulatedDesk
  init() throws { desk = try SimulatedDesk() }

  @Test(arguments: VirtualKey.Lie.allCases.indices)
  func everyLieIsRefusedAndCounted(index: Int) async throws {
    let lie = VirtualKey.Lie.allCases[index]
    let key = try await desk.enroll { $0.pin = "1234" }
    key.configuration.lie = lie
    for attemptsLeft in [2, 1] {
      let error = await fails(lie == .counterGoesBack ? .counterWentBack : .invalidAssertion) {
        try await desk.unlock(lie == .noVerificationFlag ? .verify : .touch)
      }
      #expect(error?.attempts?.remaining == attemptsLeft)
    }
  }

  @Test func aKeyWithNoCounterWorksButOneThatLosesItsCounterDoesNot() async throws {
    let key = try await desk.enroll { $0.counter = .alwaysZero }
    for _ in 1...2 { try await desk.unlock() }
    key.configuration.counter = .rising
    try await desk.unlock()
    key.configuration.counter = .alwaysZero
    await fails(.counterWentBack, "went back") { try await desk.unlock() }
  }

  @Test func aCounterThatStandsStillIsRefused() async throws {
    let key = try await desk.enroll()
    // This lie always says 1, which the first unlock takes, since no use is on record.
    key.configuration.lie = .counterGoesBack
    unlink(desk.home[Home.state])
    try await desk.unlock()
    await fails(.counterWentBack, "went back") { try await desk.unlock() }
  }

  @Test func aModernKeyTakesThreeRoundTripsAndAnOlderOneIsProbedFirst() async throws {
    let key = try await desk.enroll()
    try await desk.unlock()
    #expect(
      key.record.requests == [.initialize, .getInfo, .getAssertion(up: true, credentials: 1)])
    key.configuration.kind = .ctap20
    key.clearRecord()
    try await desk.unlock()
    #expect(
      key.record.requests.suffix(2) == [false, true].map { .getAssertion(up: $0, credentials: 1) })
  }

  @Test func theTimeoutOutlastsTheKeysOwn() async throws {
    let key = try await desk.enroll()
    key.configuration.touch = .manual
    key.configuration.touchTimeout = .milliseconds(1200)
    async let approval = desk.unlock()
    try await waitUntil("a second blink") { key.record.blinkTimes.count >= 2 && key.touch() }
    #expect(try await approval.keyName == "main")
  }

  @Test func allEnrolledKeysBlinkAndOneTouchWins() async throws {
    let keys = try await [
      desk.enroll("a"), desk.enroll("b") { $0.kind = .ctap20 }, desk.enroll("c") { $0.kind = .u2f },
    ]
    for key in keys { key.configuration.touch = .manual }
    for (winner, name) in zip(keys, ["a", "b", "c"]) {
      for key in keys { key.clearRecord() }
      async let approval = desk.unlock()
      try await waitUntil("a touch while all blink") {
        keys.allSatisfy { $0.isBlinking && !$0.record.blinkTimes.isEmpty } && winner.touch()
      }
      #expect(try await approval.keyName == name)
      for key in keys where key !== winner { try key.awaitCancel() }
    }
  }

  @Test func aHungKeyIsNamedAndCostsNothing() async throws {
    let key = try await desk.enroll()
    for hang in [VirtualKey.Responsiveness.hung, .hangs(at: .getAssertion)] {
      key.configuration.responsiveness = hang
      await fails(.keyUnresponsive, "not responding") {
        try await desk.unlock(timeout: .seconds(1))
      }
    }
    #expect(try await desk.attemptsLeft == 3)
  }

  @Test func aSlowKeyWorks() async throws {
    let key = try await desk.enroll()
    key.configuration.latency = .init(perReport: .milliseconds(40), perSignature: .seconds(1))
    #expect(try await desk.unlock().keyName == "main")
  }

  @Test(arguments: [VirtualKey.Kind.ctap21, .u2f])
  func aTimeoutStopsTheKeyAndCostsAnAttempt(kind: VirtualKey.Kind) async throws {
    let key = try await desk.enroll { $0.kind = kind }
    key.configuration.touch = .manual
    let error = await fails(.timedOut, "not touched in time") {
      try await desk.unlock(timeout: .seconds(1))
    }
    #expect(error?.attempts?.remaining == 2)
    try key.awaitCancel()
  }

  /// hidraw gives each report to everyone who has the key open, and browsers take no lock.
  @Test(arguments: ["INIT", "channel"])
  func repliesToAnotherProgramAreSkipped(foreign: String) async throws {
    let key = try await desk.enroll()
    key.configuration.rewriteReport = { report in
      var other = report
      if foreign == "channel" {
        other[0] ^= 1
      } else {
        guard report[4] == 0x86 else { return [report] }
        other[7] ^= 1
      }
      return [other, report]
    }
    #expect(try await desk.unlock().keyName == "main")
  }
}
