import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// One test for each way in which real firmware is less tidy than the default virtual key.
@Suite(.needsDesk) struct FirmwareHabitTests {
  let desk: Desk
  init() throws { desk = try Desk() }

  private func verify() throws -> Outcome { try desk.run("unlock", "--policy", "verify") }

  @Test(.needs("pamu2fcfg")) func anImportedTrezorUnlocksAndIsUnprovenUntilThen() throws {
    try desk.plug(VirtualKey.Profile.trezor.apply)
    try desk.shell("pamu2fcfg >keys && keygate import-u2f keys").ends(
      0, "No key was asked to prove")
    try desk.run("list").ends(0, "unproven")
    try desk.run("list", "--json").ends(0, #""proven":false"#)
    for _ in 1...3 { try desk.run("unlock").ends(0) }
    #expect(try !desk.run("list").out.contains("unproven"))
  }

  @Test func aTrezorWithNoPINSaysWhyItCannotVerify() throws {
    try desk.enroll(configure: VirtualKey.Profile.trezor.apply)
    try verify().ends(4, "no PIN or finger set up on the device")
  }

  @Test(arguments: [[1], [0x7f], [0], [0, 0xff], [0] + [UInt8](repeating: 0x61, count: 4000)])
  func aKeyWhoseGetInfoIsUnusableWorksThroughU2F(reply: [UInt8]) throws {
    try desk.enroll { $0.rewriteReply = { $0 == .getInfo ? reply : $1 } }
    try desk.run("unlock").ends(0)
  }

  @Test func aBusyAnswerToGetInfoIsNoReasonToFallBack() throws {
    try desk.enroll().configuration.rewriteReply = { $0 == .getInfo ? [6] : $1 }
    try desk.run("unlock").ends(4, "busy")
  }

  @Test func aDenialAfterALongWaitIsTheKeysTimeout() throws {
    let key = try desk.enroll(configure: VirtualKey.Profile.canokey.apply)
    (key.configuration.touch, key.configuration.touchTimeout) = (.manual, .seconds(10))
    let unlock = try desk.start("unlock", "--timeout", "90")
    try eventually("a second blink") { key.record.blinkTimes.count >= 2 && key.touch() }
    try unlock.wait().ends(0)
    key.configuration.touch = .decline
    try desk.run("unlock").ends(1, "declined")
  }

  @Test func aKeyThatIsBusyAfterAFailedFingerStillTakesThePIN() throws {
    let key = try desk.enroll {
      VirtualKey.Profile.yubikeyBio.apply(to: &$0)
      $0.pin = "1234"
    }
    key.configuration.fingerprint = .miss
    try verify().ends(0)
    #expect(key.pinCount == 1)
  }

  @Test(.needs("age"), arguments: ["enroll", "secret add-key", "secret recover recovery.txt"])
  func aKeyWithOneSecretIsFoundOutHoweverItJoins(command: String) throws {
    let first = try desk.enroll { $0.pin = "1234" }
    let weak = try desk.plug {
      VirtualKey.Profile.solo3.apply(to: &$0)
      $0.pin = "1234"
    }
    if command != "enroll" { try desk.succeed(["enroll"]) }
    weak.unplug()
    try desk.makeVault()
    #expect(try !desk.run("list").out.contains("no PIN"))
    weak.replug()
    if command.contains("recover") { first.unplug() }
    try desk.shell("keygate \(command)").ends(0, "same secret with and without its PIN")
    try desk.run("list").ends(0, "opens with no PIN")
    try desk.run("doctor").ends(0, "opens the vault with no PIN")
  }

  @Test(arguments: ["ol\u{e9}-42", "ole\u{301}-42"])
  func aPINTypedWithACombiningAccentWorksInEitherForm(stored: String) throws {
    let key = try desk.enroll()
    key.configuration.pin = stored
    try desk.answerPIN("ole\u{301}-42")
    try verify().ends(0)
    let isComposed = stored.utf8.count == 7
    #expect(
      try key.pinCount == (isComposed ? 1 : 2) && key.pinTriesLeft == 8 && desk.attemptsLeft == 3)
  }

  @Test func aSecondSpellingNeverTakesOneOfTheLastTwoTries() throws {
    let key = try desk.enroll { $0.pin = "1234" }
    key.pinTriesLeft = 3
    try desk.answerPIN("ole\u{301}-42")
    try verify().ends(1, "2 PIN tries left")
  }

  @Test func aKeyThatRefusesSilenceSignsForATouchBeforeItGetsThePIN() throws {
    let key = try desk.enroll { ($0.pin, $0.habits.silentAnswer) = ("1234", .refused) }
    try verify().ends(0)
    #expect(key.touchCount == 2 && key.pinCount == 1)
    key.unplug()
    let twin = try desk.plug { ($0.pin, $0.habits.silentAnswer) = ("9999", .refused) }
    try verify().ends(5)
    twin.configuration.touch = .manual
    twin.configuration.habits.blinksForStrangers = true
    try desk.run("unlock", "--timeout", "1").ends(1, "may not be an enrolled one")
    #expect(try twin.pinCount == 0 && desk.attemptsLeft == 3)
  }

  @Test func aKeyThatRefusesSilenceServesBesideATwinOfAWeakerPolicy() throws {
    let twin = try desk.enroll("twin") { $0.pin = "1234" }
    let key = try desk.enroll("main", "--policy", "verify") { $0.pin = "1234" }
    twin.unplug()
    key.configuration.habits.silentAnswer = .refused
    try desk.run("unlock").ends(0, #""main""#)
  }

  /// Each stranger demands its PIN for everything, so it can prove nothing first.
  @Test(arguments: ["another model", "instant denial", "instant selection"])
  func aDeviceThatSignsNothingGetsThePINOnlyAsTheSecurityPageSays(trick: String) throws {
    try desk.enroll { $0.pin = "1234" }.unplug()
    let stranger = try desk.plug {
      ($0.pin, $0.alwaysUv, $0.habits.silentAnswer) = ("9999", true, .refused)
      switch trick {
      case "another model": $0.aaguid = Array("SomeOtherModel01".utf8)
      case "instant denial": ($0.fingerprint, $0.touch) = (.match, .decline)
      default: $0.rewriteReport = { $0[4] == 0xbb ? [] : [$0] }
      }
    }
    #expect(try verify().status != 0 && stranger.pinCount == 0)
  }

  @Test func theReportDescribesEachKeyAndNothingOfItsOwner() throws {
    let key = try desk.enroll("my private name", configure: VirtualKey.Profile.trezor.apply)
    try desk.plug(VirtualKey.Profile.yubikey4.apply)
    let report = try desk.run("doctor", "--report").ends(
      0, "libfido2.so.1", "versions: U2F_V2, FIDO_2_0", "uv=true", "hmac-secret",
      "capabilities 0x05",
      "FIDO_ERR_NO_CREDENTIALS", "an invalid signature", "U2F is used")
    let json = try desk.run("doctor", "--report", "--json").ends(0, #""probes":["#)
    let stored = try desk.home.read(Home.keys).matches(of: /[^"\s]{61,}/).map { String($0.output) }
    for text in stored + ["private", desk.home.path] {
      #expect(!(report.out + json.out).contains(text))
    }
    #expect(stored.count == 2 && key.record.blinkTimes.isEmpty)
  }
}
