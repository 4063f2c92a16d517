import Glibc
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk) struct VerificationTests {
  let desk: Desk
  init() throws { desk = try Desk() }

  private func verify() throws -> Outcome { try desk.run("unlock", "--policy", "verify", "--json") }

  @Test func onATerminalThePINIsHiddenAndAskedAgainWithTheKeyClosed() throws {
    let key = try desk.enroll { $0.pin = "7351" }
    let unlock = try desk.onTerminal("unlock", "--policy", "verify").awaits("PIN for main: ")
    #expect(!unlock.echoes)
    #expect(
      try Descriptor(open(desk.ports.node(of: key)!.ptyPath, O_RDWR | O_NOCTTY | O_CLOEXEC))
        .tryLock())
    try unlock.type("12\n").awaits("No try was spent").awaits("PIN for")
    try unlock.type("9864\n").awaits("Wrong PIN. The key has 7 PIN tries left. 2 attempts left.")
      .awaits("PIN for")
    let screen = try unlock.type("7351\n").wait().ends(0).screen
    #expect(
      !screen.contains("7351\r") && !screen.contains("9864\r") && unlock.echoes && key.pinCount == 2
    )
    #expect(try desk.attemptsLeft == 3)
  }

  @Test func everyWayOutOfThePINPromptRestoresEcho() throws {
    let key = try desk.enroll { $0.pin = "1234" }
    let exits: [(Int32, (Child) throws -> Void)] = [
      (-SIGINT, { try $0.type("12\u{3}") }), (-SIGTERM, { $0.signal(SIGTERM) }),
      (-SIGHUP, { $0.signal(SIGHUP) }), (1, { try $0.type("\u{4}") }), (1, { _ in }),
    ]
    for (status, leave) in exits {
      let unlock = try desk.onTerminal("unlock", "--policy", "verify", "--timeout", "3").awaits(
        "PIN for")
      try leave(unlock)
      try unlock.wait().ends(status)
      #expect(unlock.echoes)
    }
    #expect(try desk.attemptsLeft == 3 && key.pinCount == 0)
  }

  @Test func aKeySwappedInWhileTypingGetsNoPIN() throws {
    let key = try desk.enroll { $0.pin = "1234" }
    let unlock = try desk.onTerminal("unlock", "--policy", "verify").awaits("PIN for")
    key.unplug()
    key.configuration.seed = "another key in the same port"
    key.configuration.pin = "9999"
    key.replug()
    try unlock.type("1234\n").awaits("not enrolled").type("\u{3}").wait()
    #expect(key.pinCount == 0)
  }

  @Test func aLockoutEndsTheAskingOnATerminal() throws {
    try desk.home.settings("attempts = 2")
    let key = try desk.enroll { $0.pin = "1234" }
    let unlock = try desk.onTerminal("unlock", "--policy", "verify")
    for pin in ["0000", "0001"] { try unlock.awaits("PIN for").type(pin + "\n") }
    let screen = try unlock.wait().ends(1, "Locked for").screen
    #expect(screen.ranges(of: "PIN for").count == 2 && key.pinCount == 2)
  }

  @Test func theLastTwoTriesNeedATypedConfirmation() throws {
    let key = try desk.enroll { $0.pin = "1234" }
    key.pinTriesLeft = 2
    try verify().ends(1, "pin_tries_low", "2 PIN tries left")
    let ask = { try desk.onTerminal("unlock", "--policy", "verify").awaits("Type \"yes\"") }
    try ask().type("\n").wait().ends(1, "No PIN is sent")
    #expect(key.pinCount == 0)
    try ask().type("yes\n").awaits("PIN for").type("1234\n").wait().ends(0)
    #expect(key.pinTriesLeft == 8)
  }

  @Test(arguments: [SIGKILL, SIGINT]) func stoppingTheProcessAsThePINLeavesSavesNothing(
    signal: Int32
  ) throws {
    let key = try desk.enroll { $0.pin = "1234" }
    key.configuration.rewriteReport = { [weak key] in key?.pinCount == 0 ? [$0] : [] }
    try desk.answerPIN("0000")
    let unlock = try desk.start("unlock", "--policy", "verify")
    try eventually("the PIN") { key.pinCount == 1 }
    unlock.signal(signal)
    try unlock.wait().ends(-signal)
    key.unplug()
    #expect(try desk.attemptsLeft == 2)
  }

  @Test func cancellingAfterTheRightPINCostsNothing() throws {
    let key = try desk.enroll { $0.pin = "1234" }
    key.configuration.touch = .manual
    let unlock = try desk.start("unlock", "--policy", "verify")
    try key.awaitBlink()
    unlock.signal(SIGINT)
    try unlock.wait().ends(-SIGINT)
    #expect(try desk.attemptsLeft == 3)
  }

  @Test func withNoTerminalOnlyTheAskpassCanGiveThePIN() throws {
    try desk.enroll { $0.pin = "pässword" }
    #expect(try verify().ends(0, "Enter the key's PIN").json.verified == true)
    try desk.answerPIN("0000")
    try verify().ends(1, "wrong_pin", "2 attempts left")
    try desk.answerPIN("")
    #expect(try verify().ends(1, "pin_malformed").json.attemptsRemaining == 2)
    #expect(try desk.home.read("asked").split(separator: "\n").count == 3)
    desk.environment["KEYGATE_ASKPASS"] = nil
    try verify().ends(4, "no terminal", "KEYGATE_ASKPASS")
  }

  @Test func aFingerIsAskedForInPlaceOfThePIN() throws {
    let key = try desk.enroll {
      $0.pin = "1234"
      $0.fingerprint = .match
    }
    try desk.run("unlock", "--policy", "fingerprint").ends(0, "finger on the key's sensor")
    #expect(key.pinCount == 0)
  }
}
