import Glibc
import KeyGate
import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// Missed touches of programs with no terminal, and requests that wait together.
@Suite(.timeLimited, .needsDesk, .needs("age")) struct BackgroundTests {
  static let settings = "timeout = 1s\nlease = 1h\nremember-pin = 1h"
  let desk: Desk
  let key: VirtualKey

  init() throws {
    desk = try Desk()
    key = try desk.enroll { $0.pin = "1234" }
    try desk.makeVault(["dev/A": "alpha", "prod/B": "beta"])
  }

  /// Opens a lease, and then leaves three requests with no terminal unanswered.
  private func goForCoffee() throws {
    try desk.home.settings(Self.settings)
    try desk.succeed(["secret", "get", "dev/A", "--timeout", "1m"])
    key.configuration.touch = .manual
    for left in ["2 attempts left", "1 attempt left", "Locked for 0"] {
      try desk.run("secret", "get", "prod/B").ends(1, "not touched in time", left)
    }
    key.configuration.touch = .now
    key.clearRecord()
  }

  @Test func theyPauseOnlyProgramsWithNoTerminal() throws {
    try goForCoffee()
    try desk.run("unlock").ends(3, "after too many failed attempts", "programs with no terminal")
    try desk.run("exec", "true").ends(125)
    #expect(try desk.run("status", "--json").ends(3).json.availability == "locked_out")
    try desk.run("secret", "get", "dev/A").ends(0, "alpha")
    try desk.run("log", "--event", "lockout").ends(0, "of programs with no terminal")
    #expect(key.touchCount == 0)

    try desk.onTerminal("status").wait().ends(0, "3 attempts left", "are paused", "remembered")
    let read = try desk.onTerminal("secret", "get", "prod/B", "--timeout", "1m").wait().ends(
      0, "beta")
    #expect(!read.screen.contains("PIN for"))
    try desk.run("unlock", "--timeout", "1m").ends(0)
  }

  @Test func approveCarriesOn() throws {
    try goForCoffee()
    let approver = try desk.onTerminal("approve").awaits("will appear here")
    let request = try desk.start("secret", "get", "prod/B", "--timeout", "1m")
    try approver.awaits("Allow this? [y/N] ").type("y\n")
    try request.wait().ends(0, "beta")
  }

  @Test func aMissAfterTheRightPINCostsTheTerminalNothing() throws {
    try desk.home.settings("timeout = 2s\nattempts = 1")
    key.configuration.touch = .manual
    try desk.run("secret", "get", "prod/B").ends(1, "Locked for 0")
    try desk.onTerminal("status").wait().ends(0, "1 attempt left")
  }

  @Test(arguments: [true, false]) func wrongPINsAndRefusalsLockEveryone(isDeclined: Bool) throws {
    try desk.home.settings("attempts = 2")
    if isDeclined { key.configuration.touch = .decline } else { try desk.answerPIN("9999") }
    for _ in 1...2 { try desk.run("secret", "get", "dev/A").ends(1) }
    try desk.onTerminal("unlock").wait().ends(3)
  }

  @Test func missesOnATerminalLockEveryone() throws {
    try desk.home.settings("timeout = 1s\nattempts = 1")
    key.configuration.touch = .manual
    try desk.onTerminal("unlock").wait().ends(1, "Locked for")
    #expect(try !desk.run("unlock").ends(3).err.contains("no terminal"))
  }

  @Test(arguments: [
    ("secret get prod/B", "secret get prod/B", 1),
    ("env --secret X=prod/B", "env --secret X=prod/B", 1),
    ("exec --secret X=prod/B printenv X", "exec --secret X=prod/B printenv X", 1),
    ("secret get dev/A", "secret get prod/B", 2),
    ("secret get prod/B --reason a", "secret get prod/B", 2),
    ("exec --secret X=prod/B true", "exec --secret X=prod/B printenv X", 2),
    ("exec --fresh --secret X=prod/B printenv X", "exec --fresh --secret X=prod/B printenv X", 3),
  ])
  func identicalRequestsThatWaitTogetherTakeOneTouch(first: String, others: String, touches: Int)
    throws
  {
    try desk.home.settings("queue = yes")
    let leader = try desk.start("keygate \(first)", untilWaiting: 0, for: key)
    let followers = try (1...2).map { _ in
      try desk.launch(["sh", "-c", "keygate \(others)"]).awaits("waits its turn")
    }
    key.touchFromNowOn()
    try leader.wait().ends(0)
    for follower in followers { try follower.wait().ends(0, "beta") }
    #expect(key.touchCount == touches)
    try desk.shell("keygate \(others)", touches: 1, of: key)
    #expect(try desk.run("status", "--json").json.leases?.isEmpty == true)
  }

  @Test func eachGuardThatWaitsTakesItsOwnTouch() throws {
    try desk.home.settings("queue = yes")
    let both = try desk.start(
      "keygate exec true & keygate exec true && wait $!", untilWaiting: 1, for: key)
    key.touchFromNowOn()
    try both.wait().ends(0)
    #expect(key.touchCount == 2)
  }
}

@Suite(.timeLimited, .needsDesk, .needsRoot, .needs("age", "nsenter")) struct BackgroundRuleTests {
  @Test func aCodingAgentsMissedTouchesLeaveTheTerminalItsRules() throws {
    let machine = try RuleMachine()
    try machine.allow("job", script: "echo ran")
    machine.key.configuration.touch = .manual
    for _ in 1...3 {
      try machine.run("keygate run --timeout 1s job").ends(125, "not touched in time")
    }
    machine.key.configuration.touch = .now
    try machine.run("keygate run job").ends(125, "Locked for")
    try machine.asRoot("keygate pam status; true").ends(0, "3 attempts left")
    try machine.start("keygate run job", onTerminal: true).wait().ends(0, "ran")
  }
}
