import Glibc
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.needsDesk) struct VerificationTests {
  let desk: Desk
  init() throws { desk = try Desk() }

  private func verify() throws -> Outcome { try desk.run("unlock", "--policy", "verify", "--json") }

  @Test(arguments: [VirtualKey.Kind.ctap20, .ctap21]) func thePINVerifies(kind: VirtualKey.Kind)
    throws
  {
    let key = try desk.enroll { ($0.kind, $0.pin) = (kind, "pässword") }
    #expect(try verify().ends(0).json.verified == true)
    #expect(key.pinCount == 1 && key.touchCount == 1)
  }

  @Test func aCredentialsPolicyIsTheLeastThatItAccepts() throws {
    try desk.enroll("main", "--policy", "verify") { $0.pin = "1234" }
    #expect(try desk.home.read("asked").split(separator: "\n").count == 1)
    #expect(try desk.run("unlock", "--policy", "touch", "--json").ends(0).json.verified == true)
    desk.environment["KEYGATE_ASKPASS"] = nil
    try desk.run("unlock").ends(4, "no terminal", "KEYGATE_ASKPASS")
  }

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
    (key.configuration.seed, key.configuration.pin) = ("another key in the same port", "9999")
    key.replug()
    try unlock.type("1234\n").awaits("not enrolled").type("\u{3}").wait()
    #expect(key.pinCount == 0)
  }

  @Test func aKeySwappedInUnnoticedGetsNoPINEither() throws {
    let key = try desk.enroll { $0.pin = "1234" }
    let unlock = try desk.onTerminal("unlock", "--policy", "verify").awaits("PIN for")
    key.configuration.seed = "another key behind the same node"
    try unlock.type("1234\n").wait().ends(5, "not enrolled")
    #expect(key.pinCount == 0)
  }

  @Test func triesThatAnotherProgramSpentWhileTypingStillProtectTheLastTwo() throws {
    let key = try desk.enroll { $0.pin = "1234" }
    let unlock = try desk.onTerminal("unlock", "--policy", "verify").awaits("PIN for")
    key.pinTriesLeft = 2
    try unlock.type("1234\n").wait().ends(1, "2 PIN tries left")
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

  @Test func theApprovingKeysPINIsNeverSentToTheNewKey() throws {
    try desk.enroll("main", "--policy", "verify") { $0.pin = "1111" }
    let spare = try desk.plug { $0.pin = "2222" }
    let enroll = try desk.onTerminal("enroll", "--name", "spare", "--policy", "verify")
    try enroll.awaits("PIN for main").type("1111\n").awaits("PIN for")
    #expect(spare.pinCount == 0)
    try enroll.type("2222\n").wait().ends(0)
  }

  @Test func eachPINTroubleHasItsOwnMessage() throws {
    try desk.home.settings("attempts = 10")
    let key = try desk.enroll { $0.pin = "1234" }
    try desk.answerPIN("0000")
    try verify().ends(1, "wrong_pin", "7 PIN tries left")
    try verify().ends(1, "wrong_pin", "6 PIN tries left")
    try verify().ends(1, "pin_blocked_until_replug", "5 PIN tries left", "7 attempts left")
    #expect(try desk.home.read("asked").split(separator: "\n").count == 3)
    #expect(try verify().ends(4, "pin_blocked_until_replug").json.attemptsRemaining == 7)
    key.replug()
    key.clearRecord()
    key.configuration.forcePINChange = true
    try verify().ends(4, "pin_change_required", "fido2-token -C /dev/hidraw0")
    (key.configuration.forcePINChange, key.pinTriesLeft) = (false, 0)
    try verify().ends(4, "\"pin_blocked\"", "for good", "fido2-token -R")
    key.configuration.pin = nil
    try verify().ends(4, "pin_not_set", "fido2-token -S /dev/hidraw0")
    #expect(try key.pinCount == 0 && desk.attemptsLeft == 7)
  }

  @Test(arguments: ["", "123", String(repeating: "x", count: 64)])
  func anImpossiblePINCostsNoTry(pin: String) throws {
    let key = try desk.enroll { $0.pin = "1234" }
    try desk.answerPIN(pin)
    #expect(try verify().ends(1, "pin_malformed").json.attemptsRemaining == 3)
    #expect(key.pinCount == 0)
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

  @Test func aTouchChoosesWhichOfSeveralKeysGetsThePIN() throws {
    let first = try desk.enroll("first") { $0.pin = "1111" }
    let second = try desk.enroll("second") { $0.pin = "2222" }
    for key in [first, second] { key.configuration.touch = .manual }
    try desk.answerPIN("1111")
    let unlock = try desk.start("unlock", "--policy", "verify")
    try eventually("both blinking") { first.isBlinking && second.isBlinking }
    first.configuration.touch = .now
    try unlock.wait().ends(0, "\"first\"")
    #expect(first.pinCount == 1 && second.pinCount == 0)
  }

  @Test(arguments: [VirtualKey.Kind.ctap20, .ctap21])
  func verifyTriesTheFingerThenThePINAndFingerprintNeverFallsBack(kind: VirtualKey.Kind) throws {
    let key = try desk.enroll { ($0.kind, $0.pin, $0.fingerprint) = (kind, "1234", .match) }
    try verify().ends(0, "finger on the key's sensor")
    try desk.run("unlock", "--policy", "fingerprint").ends(0)
    #expect(key.pinCount == 0)
    for finger in [VirtualKey.Fingerprint.miss, .blocked] {
      key.configuration.fingerprint = finger
      key.clearRecord()
      let alone = try desk.run("unlock", "--policy", "fingerprint")
      if finger == .miss {
        alone.ends(1, "not recognised", "2 attempts left")
      } else {
        alone.ends(4, "blocked")
      }
      #expect(key.pinCount == 0)
      #expect(try verify().ends(0, "Enter the key's PIN").json.verified == true)
    }
  }

  @Test func aKeyThatCannotMeetThePolicySaysWhy() throws {
    let key = try desk.enroll { $0.kind = .u2f }
    try verify().ends(4, "U2F only")
    key.configuration.kind = .ctap21
    try desk.run("unlock", "--policy", "fingerprint").ends(4, "no fingerprint sensor")
    #expect(key.touchCount == 0)
  }

  @Test(arguments: [true, false]) func alwaysUvWorks(fromTheStart: Bool) throws {
    let key = try desk.enroll { ($0.pin, $0.alwaysUv) = ("1234", fromTheStart) }
    key.configuration.alwaysUv = true
    #expect(try desk.run("unlock", "--json").ends(0).json.verified == true)
  }

  @Test func aKeyThatHidesItsCredentialGetsThePINOnlyAfterATouch() throws {
    let key = try desk.enroll { ($0.pin, $0.credProtect) = ("1234", .forcesLevel3) }
    try desk.run("status").ends(0)
    try desk.run("enroll").ends(1, "already enrolled as \"main\"")
    let twin = try desk.plug {
      ($0.pin, $0.credProtect, $0.touch) = ("9999", .forcesLevel3, .manual)
    }
    key.clearRecord()
    #expect(try desk.run("unlock", "--json").ends(0).json.verified == true)
    #expect(key.pinCount == 1 && twin.pinCount == 0)
  }

  @Test func anotherKeysWeakerPolicyLetsNoPINStandInForAHiddenCredentialsFinger() throws {
    let spare = try desk.enroll("spare") { ($0.pin, $0.credProtect) = ("1234", .forcesLevel3) }
    let key = try desk.enroll("main", "--policy", "fingerprint") {
      ($0.pin, $0.credProtect, $0.fingerprint) = ("1234", .forcesLevel3, .match)
    }
    spare.unplug()
    try desk.run("unlock").ends(0, "\"main\"")
    key.configuration.fingerprint = .miss
    #expect(try desk.run("unlock", "--json").json.ok == false)
  }

  @Test func aKeyThatNeedsItsPINToEnrolUnlocksByTouch() throws {
    let key = try desk.enroll { ($0.pin, $0.makeCredUvNotRqd) = ("1234", false) }
    #expect(try desk.run("unlock", "--json").ends(0).json.verified == false)
    #expect(key.pinCount == 0)
  }
}
