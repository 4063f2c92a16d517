import Glibc
import KeyGate
import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// The silent probe is left out for a model that has been seen not to blink for strangers.
@Suite(.timeLimited, .needsDesk) struct ModelHabitTests {
  private static let probe = VirtualKey.Request.getAssertion(up: false, credentials: 1)
  private static let signature = VirtualKey.Request.getAssertion(up: true, credentials: 1)
  let desk: Desk

  init() throws { desk = try Desk() }

  private func requestsAfterPluggingIn(_ key: VirtualKey) throws -> [VirtualKey.Request] {
    key.replug()
    key.clearRecord()
    try desk.run("unlock").ends(0)
    return Array(key.record.requests.dropFirst(2))
  }

  @Test func aQuietModelSignsAtOnceAfterPluggingIn() throws {
    #expect(try requestsAfterPluggingIn(desk.enroll()) == [Self.signature])
  }

  @Test func soDoesOneThatClaimsOnlyThePreview() throws {
    let key = try desk.enroll {
      $0.kind = .ctap20
      $0.habits.claimsPreview = true
      $0.habits.refusesStrangersAtOnce = true
    }
    #expect(try requestsAfterPluggingIn(key) == [Self.signature])
  }

  @Test func aKeyThatAnEarlierReleaseEnrolledIsTestedAtItsNextUse() throws {
    let key = try desk.enroll()
    unlink(desk.home[Home.state])
    #expect(try requestsAfterPluggingIn(key).first == Self.probe)
    #expect(key.touchCount == 1 && key.record.blinkTimes.count == 1)
    #expect(try requestsAfterPluggingIn(key) == [Self.signature])
  }

  @Test(arguments: VirtualKey.Profile.allCases)
  func aTwinOfAnyProfileNeverBlinksOrCostsAnything(profile: VirtualKey.Profile) throws {
    let key = try desk.enroll(configure: profile.apply)
    // Straight after plugging in, some take that for a touch, and refuse a stranger with no blink.
    unlink(desk.home[Home.state])
    _ = try requestsAfterPluggingIn(key)
    key.unplug()
    let twin = try desk.plug {
      profile.apply(to: &$0)
      $0.habits.pluggingCountsAsTouch = .zero
      $0.touch = .manual
    }
    // A locked Trezor says nothing of any credential until it is unlocked.
    guard profile != .trezorLocked else { return }
    try desk.run("unlock", "--timeout", "5s").ends(5, "not enrolled")
    #expect(twin.record.blinkTimes.isEmpty)
    #expect(try desk.attemptsLeft == 3)
  }

  @Test func aModelThatBlinksKeepsTheProbeAndIsTestedOnce() throws {
    let key = try desk.enroll { $0.habits.blinksForStrangers = true }
    #expect(try requestsAfterPluggingIn(key) == [Self.probe, Self.signature])
  }

  @Test func oneThatIgnoresTheCancelCostsOneMoreTouchOnce() throws {
    let key = try desk.plug {
      $0.habits.blinksForStrangers = true
      $0.habits.ignoredCancels = .max
    }
    try desk.run("enroll").ends(0)
    #expect(key.touchCount == 3)
    #expect(try requestsAfterPluggingIn(key) == [Self.probe, Self.signature])
  }

  @Test func nothingIsLearntWhileAFingerIsHeldOnTheKey() throws {
    let key = try desk.enroll {
      $0.habits.blinksForStrangers = true
      $0.habits.hasFingerHeldOn = true
    }
    #expect(try requestsAfterPluggingIn(key).first == Self.probe)
  }

  @Test(arguments: ["another AAGUID", "another version", "a finger", "no AAGUID"])
  func whatWasLearntHoldsForThatModelAlone(difference: String) throws {
    let none = [UInt8](repeating: 0, count: 16)
    try desk.enroll { if difference == "no AAGUID" { $0.aaguid = none } }.unplug()
    let stranger = try desk.plug {
      $0.habits.blinksForStrangers = true
      switch difference {
      case "another AAGUID": $0.aaguid = Array("SomeOtherModel01".utf8)
      case "another version": $0.kind = .ctap20
      case "a finger": $0.fingerprint = .match
      default: $0.aaguid = none
      }
    }
    try desk.run("unlock").ends(5)
    #expect(stranger.record.blinkTimes.isEmpty)
  }

  @Test func aTwinOfAQuietModelGetsNoPINAndIsAskedForNoFinger() throws {
    func configure(_ key: inout VirtualKey.Configuration) {
      key.pin = "1234"
      key.fingerprint = .match
    }
    try desk.enroll(configure: configure).unplug()
    let twin = try desk.plug(configure)
    try desk.run("unlock", "--policy", "verify").ends(5)
    #expect(twin.record.blinkTimes.isEmpty && twin.pinCount == 0)
  }

  @Test(.needsPAMModule, .needs("pamtester", "nsenter", "perl")) func pamLearnsItToo() throws {
    let machine = try PamMachine()
    try machine.write(["test": "auth required pam_keygate.so"])
    try machine.run("rm /var/lib/keygate/0.state.json").ends(0)
    try machine.authenticate("test", typing: "").ends(0)
    machine.key.replug()
    machine.key.clearRecord()
    try machine.authenticate("test", typing: "").ends(0)
    #expect(machine.key.record.requests == [.initialize, .getInfo, Self.signature])
  }
}
