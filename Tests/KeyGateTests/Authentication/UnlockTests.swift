import Glibc
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.needsDesk) struct UnlockTests {
  @Test(arguments: VirtualKey.Kind.allCases)
  func enrolThenUnlockThenRun(kind: VirtualKey.Kind) throws {
    let desk = try Desk()
    let key = try desk.plug { $0.kind = kind }
    try desk.run("enroll").ends(0, "Enrolled \"KeyGate Virtual Key\"", "Enrol a spare")
    key.clearRecord()
    let unlock = try desk.run("unlock", "--json").ends(0, "Touch your security key").json
    #expect(unlock.ok == true && unlock.key == "KeyGate Virtual Key")
    #expect(unlock.verified == false && unlock.attemptsRemaining == 3 && unlock.error == nil)
    #expect(key.touchCount == 1)
    try desk.run("exec", "--", "sh", "-c", "exit 42").ends(42)
  }

  @Test func eachKindOfAbsenceHasItsOwnAnswerAndCostsNothing() throws {
    let desk = try Desk()
    try desk.run("unlock").ends(5, "No key is enrolled yet", "keygate enroll")
    #expect(try desk.run("status", "--json").ends(5).json.availability == "nothing_enrolled")
    try desk.enroll().unplug()
    try desk.run("unlock").ends(4, "No security key is attached")
    #expect(try desk.run("status", "--json").ends(4).json.availability == "no_key")
    for kind in VirtualKey.Kind.allCases {
      let stranger = try desk.plug { $0.kind = kind }
      let unlock = try desk.run("unlock", "--json").ends(5, "The attached key is not enrolled").json
      #expect(unlock.ok == false && unlock.error?.code == "key_not_enrolled")
      try desk.run("status").ends(5)
      #expect(stranger.touchCount == 0)
      stranger.unplug()
    }
    #expect(try desk.attemptsLeft == 3)
  }

  @Test(arguments: [0, 1, 2, 3, 4, 5]) func everyLieIsRefusedAndCounted(index: Int) throws {
    let lie = VirtualKey.Lie.allCases[index]
    let desk = try Desk()
    let key = try desk.enroll { $0.pin = "1234" }
    let policy = lie == .noVerificationFlag ? "verify" : "touch"
    key.configuration.lie = lie
    let code = lie == .counterGoesBack ? "counter_went_back" : "invalid_assertion"
    #expect(try desk.run("unlock", "--json", "--policy", policy).ends(1).json.error?.code == code)
    try desk.run("exec", "--policy", policy, "touch", "ran").ends(125, "1 attempt left")
    #expect(!desk.home.has("ran"))
  }

  @Test func aKeyWithNoCounterWorksButOneThatLosesItsCounterDoesNot() throws {
    let desk = try Desk()
    let key = try desk.enroll { $0.counter = .alwaysZero }
    for _ in 1...2 { try desk.run("unlock").ends(0) }
    key.configuration.counter = .rising
    try desk.run("unlock").ends(0)
    key.configuration.counter = .alwaysZero
    try desk.run("unlock").ends(1, "went back")
  }

  @Test func aCounterThatStandsStillIsRefused() throws {
    let desk = try Desk()
    let key = try desk.enroll()
    // This lie always says 1, which the first unlock takes, since no use is on record.
    key.configuration.lie = .counterGoesBack
    unlink(desk.home[Home.state])
    try desk.run("unlock").ends(0)
    try desk.run("unlock").ends(1, "went back")
  }

  @Test func aModernKeyTakesThreeRoundTripsAndAnOlderOneIsProbedFirst() throws {
    let desk = try Desk()
    let key = try desk.enroll()
    try desk.run("unlock").ends(0)
    #expect(
      key.record.requests == [.initialize, .getInfo, .getAssertion(up: true, credentials: 1)])
    key.configuration.kind = .ctap20
    key.clearRecord()
    try desk.run("unlock").ends(0)
    #expect(
      key.record.requests.suffix(2) == [false, true].map { .getAssertion(up: $0, credentials: 1) })
  }

  @Test func statusNeedsNoTouchAndNamesTheAttachedKey() throws {
    let desk = try Desk()
    let key = try desk.enroll("main")
    try desk.enroll("spare").unplug()
    key.clearRecord()
    let status = try desk.run("status", "--json").ends(0).json
    #expect(status.availability == "ready" && status.lockoutSeconds == 0)
    #expect(status.keys?.map(\.attached) == [true, false])
    try desk.run("status", "--policy", "verify").ends(4, "no PIN set")
    #expect(key.touchCount == 0 && key.record.blinkTimes.isEmpty)
  }

  @Test func theTimeoutOutlastsTheKeysOwn() throws {
    let desk = try Desk()
    let key = try desk.enroll()
    (key.configuration.touch, key.configuration.touchTimeout) = (.manual, .milliseconds(1200))
    let unlock = try desk.start("unlock")
    try eventually("a second blink") { key.record.blinkTimes.count >= 2 && key.touch() }
    try unlock.wait().ends(0)
  }

  @Test func debugLoggingCannotBeSwitchedOn() throws {
    let desk = try Desk()
    try desk.enroll()
    desk.environment["FIDO_DEBUG"] = "1"
    #expect(try !desk.run("unlock").ends(0).err.contains("fido_"))
  }
}
