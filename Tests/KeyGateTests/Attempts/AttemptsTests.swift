import KeyGate
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@testable import KeyGateProof

@Suite(.timeLimited) struct AttemptsTests {
  /// The model knows true time. The state machine sees only clocks that reboot and jump.
  @Test(arguments: 0..<20) func agreesWithAModelAcrossRebootsAndClockJumps(seed: UInt64) throws {
    var random = Seeded(state: seed)
    let settings = Settings()
    var attempts = Attempts()
    var now = Moment(boot: "0", uptime: 50, wall: 1e9)
    var failures = 0
    var owed = 0.0
    var wallError = 0.0
    func pass(_ seconds: Double) {
      now = now.adding(seconds)
      if owed > 0, owed <= seconds { failures = 0 }
      owed = max(owed - seconds, 0)
    }
    for step in 0..<500 {
      switch Int.random(in: 0..<10, using: &random) {
      case 0..<4:
        attempts.fail(at: now, under: settings)
        if owed == 0 { failures += 1 }
        if owed == 0, failures == 3 {
          owed = 300
          wallError = 0
        }
      case 4 where owed == 0:
        attempts.restore()
        failures = 0
      case 5:
        let jump = Double(Int.random(in: -1000...1000, using: &random))
        now.wall = now.wall + jump
        wallError = wallError + jump
      case 6:
        // Across a reboot only the wall clock is left, and it can cost at most one whole lockout.
        if owed > 0 {
          owed = min(owed - wallError, 300)
          if owed <= 0 {
            owed = 0
            failures = 0
          }
        }
        now.boot = "\(step + 1)"
        now.uptime = 5
        wallError = 0
      default: pass(Double(Int.random(in: 0...120, using: &random)))
      }
      attempts.advance(to: now)
      let status = attempts.status(at: now, under: settings)
      try #require(
        status == AttemptStatus(remaining: 3 - failures, lockout: .seconds(owed)), "step \(step)")
    }
  }

  @Test func aLockoutFromAnEarlierBootRunsFromFirstSight() throws {
    let home = try Home()
    func ledger(at now: Moment) throws -> AttemptLedger { try home.engine { now }.attempts }
    let before = Moment(boot: "old", uptime: 900, wall: 2e9)
    try ledger(at: before).update {
      for _ in 1...3 { $0.attempts.fail(at: before, under: Settings()) }
    }
    let after = Moment(boot: "new", uptime: 10, wall: 1e9)
    #expect(try ledger(at: after).status().lockout == .seconds(300))
    #expect(try ledger(at: after.adding(299)).status().lockout == .seconds(1))
    #expect(try ledger(at: after.adding(300)).status().remaining == 3)
  }

  @Test func aSuccessRestoresThreeAttempts() async throws {
    let desk = try SimulatedDesk()
    let key = try await desk.enroll()
    key.configuration.touch = .decline
    for _ in 1...2 { await fails(.declined) { try await desk.unlock() } }
    #expect(try await desk.attemptsLeft == 1)
    key.configuration.touch = .now
    try await desk.unlock()
    #expect(try await desk.attemptsLeft == 3)
  }
}

@Suite(.timeLimited, .needsDesk) struct LockoutTests {
  let desk: Desk
  let key: VirtualKey

  init() throws {
    desk = try Desk()
    key = try desk.enroll()
    key.configuration.touch = .decline
  }

  @Test func threeFailuresLockAndTheFourthNeverReachesTheKey() throws {
    try desk.run("unlock").ends(1, "declined", "2 attempts left")
    try desk.run("unlock").ends(1, "1 attempt left")
    try desk.run("unlock").ends(1, "Locked for 0")
    key.configuration.touch = .now
    key.clearRecord()
    try desk.run("unlock").ends(3, "Locked for 0")
    try desk.run("exec", "true").ends(125, "Locked")
    let status = try desk.run("status", "--json").ends(3).json
    #expect(status.availability == "locked_out" && status.attemptsRemaining == 0)
    #expect((1...300).contains(status.lockoutSeconds ?? 0) && status.keys?.first?.attached == true)
    #expect(key.record.requests.isEmpty)
    try desk.run("reset", "--yes").ends(0)
    try desk.run("enroll").ends(3)
  }

  @Test func waitingCountsTheLockoutDownAndItsEndRestoresThreeAttempts() throws {
    try desk.home.settings("lockout = 3s")
    for _ in 1...3 { try desk.run("unlock").ends(1) }
    try desk.onTerminal("unlock", "--wait").awaits("Trying again in 00:0").wait().ends(
      1, "2 attempts left")
  }
}
