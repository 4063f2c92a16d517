import Glibc
import KeyGate
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk) struct RememberedPINTests {
  let desk: Desk
  let key: VirtualKey

  /// The PIN has been typed once.
  init() throws {
    desk = try Desk()
    key = try desk.enroll("main", "--policy", "verify") { $0.pin = "1234" }
    try desk.home.settings("remember-pin = 1h")
    try desk.run("unlock").ends(0)
  }

  /// How often the PIN is asked for, in a request that succeeds.
  private func questions(_ arguments: String...) throws -> Int {
    try desk.home.write("asked", "")
    key.clearRecord()
    try desk.run(arguments.isEmpty ? ["unlock"] : arguments).ends(0)
    return try desk.home.read("asked").count { $0 == "\n" }
  }

  @Test func eachRequestStillTakesATouchAndTheLogMarksIt() throws {
    #expect(try questions() == 0 && key.touchCount == 1 && key.pinCount == 1)
    let entries = try #require(try desk.run("log", "--verify", "--json").ends(0).json.entries)
    #expect(entries.suffix(2).map(\.rememberedPin) == [nil, true])
    try desk.run("log").ends(0, "(remembered PIN)")
    try desk.run("status").ends(0, "PIN of \"main\": remembered")
    key.configuration.touch = .decline
    try desk.run("unlock").ends(1, "2 attempts left")
  }

  @Test(.needs("age")) func itOpensTheVault() throws {
    try desk.makeVault(["A": "b"])
    #expect(try questions("secret", "get", "A") == 0 && key.touchCount == 1)
  }

  @Test(.needs("strace")) func theRequestingProcessNeverHasIt() throws {
    try desk.shell("strace -f -s 9999 -e trace=read,recvfrom -o trace keygate unlock").ends(0)
    let trace = try desk.home.read("trace")
    #expect(trace.contains("signed") && !trace.contains("\"1234"))
  }

  @Test func oneRefusalForgetsItAndCostsNoAttempt() throws {
    key.configuration.pin = "5678"
    desk.environment["KEYGATE_ASKPASS"] = nil
    try desk.run("unlock").ends(4, "so it was forgotten")
    try desk.run("unlock").ends(4)
    #expect(try key.pinTriesLeft == 7 && desk.attemptsLeft == 3)
  }

  @Test func noOtherKeyGetsIt() throws {
    let spare = try desk.plug { $0.pin = "9999" }
    try desk.home.script(
      "askpass", "echo >>asked; case $1 in *main*) echo 1234 ;; *) echo 9999 ;; esac")
    try desk.run("enroll", "--name", "spare", "--policy", "verify").ends(0)
    #expect(spare.pinTriesLeft == 8 && key.pinTriesLeft == 8)
    key.unplug()
    #expect(try questions() == 1 && spare.pinTriesLeft == 8)
  }

  @Test(.needs("age")) func itApprovesNoChangeOfAccess() throws {
    #expect(try questions("secret", "init") == 1)
    #expect(try questions("secret", "new-recovery") == 1)
    try desk.plug()
    #expect(try questions("enroll", "--name", "spare") == 1)
    #expect(try questions("remove", "spare", "--policy", "verify") == 1)
  }

  @Test func cancellingStopsTheKeyAndKeepsThePIN() throws {
    key.configuration.touch = .manual
    let waiting = try desk.start("unlock")
    try key.awaitBlink()
    waiting.signal(SIGINT)
    try key.awaitCancel()
    try waiting.wait()
    key.configuration.touch = .now
    #expect(try questions() == 0)
  }

  @Test func aSignatureFromTheAgentIsCheckedLikeAnyOther() throws {
    key.configuration.lie = .noVerificationFlag
    try desk.run("unlock").ends(1, "2 attempts left")
  }

  @Test(arguments: [
    "keygate lock", "echo remember-pin = 0 >.config/keygate/config", "unplug", "kill",
  ])
  func itIsAskedForAgain(after event: String) throws {
    let agent = try #require(desk.agent)
    switch event {
    case "unplug": key.unplug()
    case "kill": kill(agent, SIGKILL)
    default: try desk.shell(event).ends(0)
    }
    try desk.awaitEnd(of: agent)
    if event == "unplug" { key.replug() }
    #expect(try questions() == 1)
  }

  @Test func itEndsAtItsTimeHoweverOftenItIsUsed() throws {
    try desk.home.settings("remember-pin = 1s")
    try eventually("a question") { try questions() == 1 }
  }
}

@Suite(.timeLimited, .needsDesk, .needsPAMModule, .needs("nsenter", "perl", "pamtester"))
struct RememberedPINAndSystemTests {
  @Test func neitherPAMNorTheSystemStoreUsesIt() throws {
    let machine = try PamMachine()
    try machine.desk.home.settings("remember-pin = 1h")
    try machine.run("keygate enroll && keygate unlock --policy verify").ends(0)
    try machine.run("KEYGATE_ASKPASS= keygate unlock --policy verify").ends(0)
    machine.key.clearRecord()
    try machine.write(["test": "auth required pam_keygate.so policy=verify"])
    try machine.run("pamtester test root authenticate </dev/null").ends(1, "PIN of")
    try machine.run(
      "KEYGATE_ASKPASS= keygate remove --system --policy verify 'KeyGate Virtual Key'"
    ).ends(4, "needs its PIN")
    #expect(machine.key.pinCount == 0)
  }
}
