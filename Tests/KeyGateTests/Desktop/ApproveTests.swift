import Glibc
import KeyGate
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk) struct ApproveTests {
  let desk: Desk
  let key: VirtualKey
  let approve: Child

  init() throws {
    desk = try Desk()
    key = try desk.enroll { $0.pin = "1234" }
    try desk.home.write("asked", "")
    approve = try desk.onTerminal("approve", columns: 200).awaits("will appear here")
  }

  @Test func aRequestAppearsInFullAndTheKeyIsAskedOnlyAfterYes() throws {
    let long = String(repeating: "x", count: 5000) + "end"
    let request = try desk.launch([
      "sh", "-c", "keygate exec --reason '\u{1b}[2Jwhy' echo \(long); exit $?",
    ])
    try approve.awaits("Command: /usr/bin/echo \(long)").awaits("Reason: \\u{1B}[2Jwhy")
      .awaits("Folder: \(desk.home.path)").awaits("< sh (pid \(request.id))").awaits("[y/N]")
    #expect(!key.isBlinking && key.touchCount == 0)
    try approve.type("y\n").awaits("Approved.")
    try request.wait().ends(0, long)
  }

  @Test func thePINIsTypedThereAndAskedForAgain() throws {
    let request = try desk.start("unlock", "--policy", "verify")
    try approve.awaits("[y/N]").type("y\n").awaits("PIN for main").type("9999\n")
    try approve.awaits("Wrong PIN").awaits("PIN for main").type("1234\n").awaits("Approved.")
    try request.wait().ends(0)
    #expect(try !approve.screen.contains("1234\r") && desk.home.read("asked").isEmpty)
  }

  @Test func noAndSilenceCostNoAttempt() throws {
    for answer in ["n\n", "\n", "yellow\n", ""] {
      let request = try desk.start("unlock", "--json", "--timeout", answer.isEmpty ? "1" : "30")
      try approve.awaits("[y/N]").type(answer)
      #expect(try request.wait().ends(1).json.error?.code == "not_approved")
    }
    #expect(try desk.attemptsLeft == 3 && key.touchCount == 0)
    try desk.run("log").ends(0, "(not_approved)")
  }

  @Test func keysTypedBeforeARequestAnswerNothing() throws {
    try approve.type("y\ny\ny").awaits("y\r\ny\r\ny")
    let request = try desk.start("unlock")
    try approve.awaits("[y/N]").type("\n").awaits("Refused.")
    try request.wait().ends(1)
    #expect(key.touchCount == 0)
  }

  @Test func requestsTakeTurnsAndAWithdrawnOneIsSaidToBe() throws {
    let first = try desk.start("unlock", "--reason", "first")
    try approve.awaits("first").awaits("[y/N]")
    let second = try desk.start("unlock", "--reason", "second").awaits("waits its turn")
    first.signal(SIGKILL)
    try approve.awaits("withdrawn").awaits("second").awaits("[y/N]").type("y\n")
    try second.wait().ends(0)
  }

  @Test func aMissingKeyIsWaitedFor() throws {
    key.unplug()
    let request = try desk.start("unlock")
    try approve.awaits("[y/N]").type("y\n").awaits("Plug in")
    key.replug()
    try request.wait().ends(0)
  }

  @Test func endingItCancelsItsRequestAndLaterOnesGoOnWithoutIt() throws {
    key.configuration.touch = .manual
    let request = try desk.start("unlock")
    try approve.awaits("[y/N]").type("y\n")
    try key.awaitBlink()
    #expect(try approve.type("\u{3}").wait().status == -SIGINT)
    try request.wait().ends(1, "cancelled")
    key.configuration.touch = .now
    try desk.run("unlock").ends(0)
  }

  @Test func aRequestOnATerminalDoesNotAppear() throws {
    try desk.onTerminal("unlock").wait().ends(0)
    #expect(!approve.screen.contains("Unlock"))
  }

  @Test func itNeedsATerminalAndRunsOnce() throws {
    try desk.run("approve").ends(2, "needs a terminal")
    try desk.onTerminal("approve").wait().ends(1, "another terminal")
  }
}
