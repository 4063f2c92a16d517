import KeyGate
import KeyGateSimulator
import Testing

/// One test for each way in which real firmware is less tidy than the default virtual key.
@Suite(.timeLimited) struct FirmwareHabitTests {
  let desk: SimulatedDesk
  init() throws { desk = try SimulatedDesk() }

  @discardableResult
  private func verify() async throws -> Approval { try await desk.unlock(.verify) }

  @Test func aTrezorWithNoPINSaysWhyItCannotVerify() async throws {
    try await desk.enroll(configure: VirtualKey.Profile.trezor.apply)
    await fails(.policyUnsupported, "no PIN or finger set up on the device") { try await verify() }
  }

  @Test(arguments: [[1], [0x7f], [0], [0, 0xff], [0] + [UInt8](repeating: 0x61, count: 4000)])
  func aKeyWhoseGetInfoIsUnusableWorksThroughU2F(reply: [UInt8]) async throws {
    let key = try await desk.enroll { $0.rewriteReply = { $0 == .getInfo ? reply : $1 } }
    try await desk.unlock()
    #expect(key.record.requests.last == .u2f(.authenticate))
  }

  @Test func aBusyAnswerToGetInfoIsNoReasonToFallBack() async throws {
    let key = try await desk.enroll()
    key.configuration.rewriteReply = { $0 == .getInfo ? [6] : $1 }
    await fails(.keyBusy, "busy") { try await desk.unlock() }
  }

  @Test func aDenialAfterALongWaitIsTheKeysTimeout() async throws {
    let key = try await desk.enroll(configure: VirtualKey.Profile.canokey.apply)
    key.configuration.touch = .manual
    key.configuration.touchTimeout = .seconds(10)
    async let approval = desk.unlock()
    try await waitUntil("a second blink") { key.record.blinkTimes.count >= 2 && key.touch() }
    #expect(try await approval.keyName == "main")
    key.configuration.touch = .decline
    await fails(.declined, "declined") { try await desk.unlock() }
  }

  @Test func aKeyThatIsBusyAfterAFailedFingerStillTakesThePIN() async throws {
    let key = try await desk.enroll {
      VirtualKey.Profile.yubikeyBio.apply(to: &$0)
      $0.pin = "1234"
    }
    key.configuration.fingerprint = .miss
    try await verify()
    #expect(key.pinCount == 1)
  }

  @Test(arguments: ["ol\u{e9}-42", "ole\u{301}-42"])
  func aPINTypedWithACombiningAccentWorksInEitherForm(stored: String) async throws {
    let key = try await desk.enroll()
    key.configuration.pin = stored
    desk.answerPIN("ole\u{301}-42")
    try await verify()
    let isComposed = stored.utf8.count == 7
    #expect(key.pinCount == (isComposed ? 1 : 2) && key.pinTriesLeft == 8)
    #expect(try await desk.attemptsLeft == 3)
  }

  @Test func aSecondSpellingNeverTakesOneOfTheLastTwoTries() async throws {
    let key = try await desk.enroll { $0.pin = "1234" }
    key.pinTriesLeft = 3
    desk.answerPIN("ole\u{301}-42")
    await fails(.wrongPIN, "2 PIN tries left") { try await verify() }
  }

  @Test func aKeyThatRefusesSilenceSignsForATouchBeforeItGetsThePIN() async throws {
    let key = try await desk.enroll {
      $0.pin = "1234"
      $0.habits.silentAnswer = .refused
    }
    try await verify()
    #expect(key.touchCount == 2 && key.pinCount == 1)
    key.unplug()
    let twin = desk.plug {
      $0.pin = "9999"
      $0.habits.silentAnswer = .refused
    }
    await fails(.keyNotEnrolled) { try await verify() }
    twin.configuration.touch = .manual
    twin.configuration.habits.blinksForStrangers = true
    await fails(.timedOut, "may not be an enrolled one") {
      try await desk.unlock(timeout: .seconds(1))
    }
    #expect(twin.pinCount == 0)
    #expect(try await desk.attemptsLeft == 3)
  }

  @Test func aKeyThatRefusesSilenceServesBesideATwinOfAWeakerPolicy() async throws {
    let twin = try await desk.enroll("twin") { $0.pin = "1234" }
    let key = try await desk.enroll("main", policy: .verify) { $0.pin = "1234" }
    twin.unplug()
    key.configuration.habits.silentAnswer = .refused
    #expect(try await desk.unlock().keyName == "main")
  }

  /// Each stranger demands its PIN for everything, so it can prove nothing first.
  @Test(arguments: ["another model", "instant denial", "instant selection"])
  func aDeviceThatSignsNothingGetsThePINOnlyAsTheSecurityPageSays(trick: String) async throws {
    try await desk.enroll { $0.pin = "1234" }.unplug()
    let stranger = desk.plug {
      $0.pin = "9999"
      $0.alwaysUv = true
      $0.habits.silentAnswer = .refused
      switch trick {
      case "another model": $0.aaguid = Array("SomeOtherModel01".utf8)
      case "instant denial":
        $0.fingerprint = .match
        $0.touch = .decline
      default: $0.rewriteReport = { $0[4] == 0xbb ? [] : [$0] }
      }
    }
    await #expect(throws: KeyGateError.self) { try await verify() }
    #expect(stranger.pinCount == 0)
  }

  @Test(arguments: VirtualKey.Profile.allCases)
  func aStrangerOfAnyProfileCostsNoAttemptAndGetsNoPIN(profile: VirtualKey.Profile) async throws {
    try await desk.enroll { $0.pin = "1234" }.unplug()
    let stranger = desk.plug {
      profile.apply(to: &$0)
      $0.habits.pluggingCountsAsTouch = .zero
      $0.pin = profile.isU2FOnly ? nil : "9999"
      $0.touch = .manual
    }
    await fails(.keyNotEnrolled, "not enrolled") { try await desk.unlock(timeout: .seconds(10)) }
    #expect(try await desk.context.availability().obstacle?.code == .keyNotEnrolled)
    #expect(stranger.record.blinkTimes.isEmpty)
    stranger.configuration.touch = .now
    await fails(.keyNotEnrolled) { try await verify() }
    #expect(stranger.pinCount == 0)
    #expect(try await desk.attemptsLeft == 3)
  }

  @Test func aSoloThatWasNotChosenStopsBlinking() async throws {
    let solo = try await desk.enroll("solo", configure: VirtualKey.Profile.solo3.apply)
    let other = try await desk.enroll("other")
    for key in [solo, other] { key.configuration.touch = .manual }
    async let approval = desk.unlock()
    try await waitUntil("both blink") { solo.isBlinking && other.touch() }
    #expect(try await approval.keyName == "other")
    try await waitUntil("three CANCELs") { solo.record.commands.count { $0 == .cancel } >= 3 }
  }

  @Test func aSoloSaysToReplugAfterThreeWrongPINsEvenForATouch() async throws {
    let key = try await desk.enroll {
      VirtualKey.Profile.solo4.apply(to: &$0)
      $0.pin = "1234"
    }
    try desk.home.settings("attempts = 9")
    desk.answerPIN("0000")
    for _ in 1...3 { _ = try? await verify() }
    await fails(.pinBlockedUntilReplug, "plug it back in") { try await desk.unlock() }
    key.replug()
    try await desk.unlock()
  }

  @Test(arguments: [VirtualKey.Profile.solo3, .solo4, .trezorLocked])
  func aReportSaysThatAKeyAskedForATouchOnlyIfItWaited(profile: VirtualKey.Profile) async throws {
    try await desk.enroll(configure: profile.apply)
    let answers = try await desk.context.keyReports()[0].probes.map(\.answer)
    #expect(answers.contains { $0.contains("asked for a touch") } == (profile == .trezorLocked))
  }

  @Test func aReportDoesNotAskAPicoFidoWithNoPINForItsTries() async throws {
    try await desk.enroll(configure: VirtualKey.Profile.picoFido.apply)
    _ = try await desk.context.keyReports()
    try await desk.unlock()
  }

  @Test func aKeyMayStateALimitThatItsOwnIdsExceed() async throws {
    try await desk.enroll {
      $0.rewriteReply = { request, reply in
        guard request == .getInfo, let limit = reply.firstRange(of: [0x08, 0x18, 128]) else {
          return reply
        }
        return reply[..<limit.lowerBound] + [0x08, 0x18, 32] + reply[limit.upperBound...]
      }
    }
    #expect(try await desk.context.keyReports()[0].info?.maxCredentialIdLength == 32)
    try await desk.unlock()
  }

  @Test func oneThatThenRefusesItsOwnIdIsToldSo() async throws {
    await fails(.keyFault, "refused that as too long") {
      try await desk.enroll {
        $0.limits.maxCredentialIdLength = 32
        $0.limits.holdsOwnIdsToLimit = true
      }
    }
  }

  @Test func theListOfKeysNamesEveryProfile() throws {
    let page = try repositoryFile("docs/keys.md")
    for profile in VirtualKey.Profile.allCases { #expect(page.contains("`\(profile.rawValue)`")) }
  }
}
