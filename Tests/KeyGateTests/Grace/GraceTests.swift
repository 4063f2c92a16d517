import Glibc
import KeyGate
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@testable import KeyGateAgent
@testable import KeyGateProof

@Suite(.timeLimited, .needsDesk) struct GraceTests {
  let desk: Desk
  let key: VirtualKey
  let shell: Child

  /// One terminal session, with a window open.
  init() throws {
    desk = try Desk()
    key = try desk.enroll { $0.pin = "1234" }
    shell = try desk.launch(["sh"], columns: 200)
    #expect(try touches("keygate unlock --for 5m") == 1)
  }

  private func touches(_ command: String = "keygate exec true") throws -> Int {
    key.clearRecord()
    try shell.type("\(command) >/dev/tty; echo ended $? >/dev/tty\n").awaits("ended 0")
    return key.touchCount
  }

  @Test func itServesExecAndWrappersInThisTerminalOnly() throws {
    #expect(try touches("sh -c 'keygate exec true; true'") == 0)
    #expect(try touches("keygate wrap ls && .local/share/keygate/bin/ls") == 0)
    #expect(try touches("keygate status | grep 'Grace window: 0'") == 0)
    #expect(try touches("keygate exec --fresh true") == 1)
    #expect(try touches("keygate unlock") == 1)
    try desk.onTerminal("exec", "true").wait().ends(0, "Touch")
    try desk.run("exec", "true").ends(0, "Touch")
    try desk.run("log").ends(0, "grace")
  }

  @Test func aLaterSessionWithTheSameProcessIDDoesNotInheritIt() throws {
    #expect(try touches() == 0)
    try desk.shell(#"sed -i -E 's/("anchorStart" : )[0-9]+/\11/' run/keygate/grace-*"#).ends(0)
    #expect(try touches() == 1)
  }

  @Test func itDoesNotSatisfyAStrongerPolicy() throws {
    try shell.type("keygate exec --policy verify true\n").awaits("PIN for")
  }

  @Test(.needs("age")) func itNeverReleasesASecret() throws {
    try desk.makeVault(["A": "b"], "--policy", "touch")
    #expect(try touches("keygate exec --secret A true") == 1)
  }

  @Test func lockEndsItFromAnywhere() throws {
    desk.environment["XDG_RUNTIME_DIR"] = ""
    try desk.run("lock").ends(0)
    #expect(try touches() == 1)
  }

  @Test func theRefundOfAPINReopensNoWindow() throws {
    key.configuration.touch = .manual
    let waiting = try desk.start("unlock", "--policy", "verify")
    try key.awaitBlink()
    try desk.shell("XDG_RUNTIME_DIR= keygate lock").ends(0)
    waiting.signal(SIGINT)
    try waiting.wait()
    key.configuration.touch = .now
    #expect(try touches() == 1)
  }

  @Test func deletingTheStateReopensNoWindow() throws {
    try desk.shell("XDG_RUNTIME_DIR= keygate lock && rm \(Home.state) && keygate unlock").ends(0)
    #expect(try touches() == 1)
  }

  @Test func theRightPINOnTheLastAttemptEndsNoWindow() throws {
    try desk.home.settings("attempts = 1")
    try desk.run("unlock", "--policy", "verify").ends(0)
    #expect(try touches() == 0)
  }

  @Test func theLibrarysLockEndsIt() async throws {
    try await KeyGateContext(virtualKeys: [], home: desk.home.path).lock()
    #expect(try touches() == 1)
  }

  @Test func itEndsWithTheAgentThatWatchesForThePersonLeaving() throws {
    let agent = try #require(desk.agent)
    kill(agent, SIGKILL)
    try desk.awaitEnd(of: agent)
    #expect(try touches() == 1)
  }

  @Test func unpluggingEndsIt() throws {
    key.replug()
    #expect(try touches() == 1)
  }

  @Test func removingTheKeyEndsIt() throws {
    try desk.run("remove", "main").ends(0)
    try shell.type("keygate exec true; echo ended $? >/dev/tty\n").awaits("ended 125")
  }

  @Test func aKeyThatIsNoLongerEnrolledHoldsNoneOpen() throws {
    let spare = try desk.enroll("spare")
    // The state from before the removal still counts the window as open.
    let state = try desk.home.bytes(Home.state)
    try desk.run("remove", "main").ends(0)
    try desk.home.write(Home.state, state)
    spare.clearRecord()
    #expect(try touches() == 0 && spare.touchCount == 1)
  }

  @Test func aLockoutEndsItForGood() throws {
    try desk.home.settings("lockout = 1s\nattempts = 1")
    key.configuration.touch = .decline
    try desk.run("unlock").ends(1)
    key.configuration.touch = .now
    #expect(try touches("keygate exec --wait true") == 1)
  }

  @Test func itEndsAtItsTimeHoweverOftenItIsUsed() throws {
    #expect(try touches("keygate unlock --for 1s") == 1)
    try eventually("a touch") { try touches() == 1 }
  }

  @Test func theSettingOpensOneForAScriptAndRemovingItClosesThat() throws {
    try desk.home.settings("grace = 5m")
    key.clearRecord()
    try desk.shell(
      "keygate exec true; keygate exec true; rm .config/keygate/config; keygate exec true; true"
    ).ends(0)
    #expect(key.touchCount == 2)
  }

  @Test func withNoRuntimeFolderThereIsNoneAndNoTouchIsSpent() throws {
    key.clearRecord()
    desk.environment["XDG_RUNTIME_DIR"] = "/tmp"
    try desk.run("unlock", "--for", "5m").ends(2, "XDG_RUNTIME_DIR")
    #expect(key.touchCount == 0)
  }
}

@Suite(.timeLimited) struct GraceTicketTests {
  @Test(arguments: [
    ("a", 160.0, 1060.0, 240), ("a", 400, 1060, nil), ("a", 160, 1300, nil), ("a", 160, 900, nil),
    ("a", 99, 1060, nil), ("b", 160, 1060, nil),
  ])
  func bothClocksMustAgreeWithinOneBoot(boot: String, uptime: Double, wall: Double, left: Int?) {
    let ticket = GraceTicket(
      binding: SessionBinding(user: 0, session: 1, terminal: 1, anchor: 1, anchorStart: 1),
      opened: Moment(boot: "a", uptime: 100, wall: 1000), seconds: 300, isFromSetting: false,
      key: "",
      plug: "", strength: .touch, epoch: 0)
    #expect(
      ticket.timeLeft(at: Moment(boot: boot, uptime: uptime, wall: wall), under: Settings())?
        .wholeSeconds == left)
  }
}
