import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk) struct UnlockTests {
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

  @Test func debugLoggingCannotBeSwitchedOn() throws {
    let desk = try Desk()
    try desk.enroll()
    desk.environment["FIDO_DEBUG"] = "1"
    #expect(try !desk.run("unlock").ends(0).err.contains("fido_"))
  }

  @Test func aFalseSignatureIsReportedAndRunsNoCommand() throws {
    let desk = try Desk()
    try desk.enroll().configuration.lie = .badSignature
    let unlock = try desk.run("unlock", "--json").ends(1).json
    #expect(unlock.error?.code == "invalid_assertion" && unlock.attemptsRemaining == 2)
    try desk.run("exec", "touch", "ran").ends(125, "1 attempt left")
    #expect(!desk.home.has("ran"))
  }
}
