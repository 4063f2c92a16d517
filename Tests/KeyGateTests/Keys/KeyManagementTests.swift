import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.needsDesk) struct KeyManagementTests {
  let desk: Desk
  init() throws { desk = try Desk() }

  @Test(arguments: [0, 1, 2]) func anyAttestationAndEdDSAEnrol(index: Int) throws {
    try desk.enroll {
      ($0.attestation, $0.algorithms) = (VirtualKey.Attestation.allCases[index], [.edDSA])
    }
    try desk.run("unlock").ends(0)
    #expect(try desk.home.read(Home.keys).contains("eddsa"))
  }

  @Test func aKeyThatCannotProveItselfIsNotSaved() throws {
    try desk.plug { $0.lie = .noPresenceFlag }
    try desk.run("enroll").ends(1, "did not verify")
    #expect(try desk.keyNames == [])
  }

  @Test func listShowsModelAbilitiesPolicyAndLastUse() throws {
    try desk.enroll("work", "--policy", "verify") { $0.pin = "1234" }
    try desk.run("list").ends(
      0, "work", "KeyGate Virtual Key", "touch, pin, secrets", "verify", "Last used: 2")
    let key = try #require(try desk.run("list", "--json").json.keys?.first)
    #expect(key.abilities == ["pin", "secrets"] && key.policy == "verify" && key.lastUsed != nil)
  }

  @Test func defaultNamesAreTheProductsAndStayText() throws {
    for _ in 1...2 {
      try desk.plug { $0.productName = Array("Evil\u{1b}[2J\u{202e}".utf8) + [0xff] }
      let printed =
        try desk.run("enroll").ends(0).out + desk.run("list").out + desk.run("doctor").out
      #expect(!printed.unicodeScalars.contains { $0 == "\u{1b}" || $0 == "\u{202e}" })
    }
    let name = "Evil\\u{1B}[2J\\u{202E}\u{fffd}"
    #expect(try desk.keyNames == [name, name + " 2"])
  }

  @Test func aDuplicateIsRefusedByNameWithNoTouch() throws {
    let key = try desk.enroll("work")
    try desk.run("enroll").ends(1, "already enrolled as \"work\"")
    try desk.plug()
    try desk.run("enroll", "--name", "WORK").ends(1, "already named")
    #expect(key.touchCount == 0)
  }

  @Test func addingAndRemovingNeedAnEnrolledKeysApproval() throws {
    let key = try desk.enroll()
    key.unplug()
    let other = try desk.plug()
    try desk.run("enroll").ends(5)
    try desk.run("remove", "main").ends(5)
    key.replug()
    key.configuration.touch = .decline
    try desk.run("enroll").ends(1)
    try desk.run("remove", "main").ends(1)
    #expect(try desk.keyNames == ["main"] && other.touchCount == 0)
    key.configuration.touch = .now
    try desk.run("enroll", "--name", "other").ends(0)
    try desk.run("remove", "main").ends(0)
    other.unplug()
    try desk.run("unlock").ends(5)
  }

  @Test(arguments: [nil, "1234"]) func aTouchChoosesAmongNewKeys(pin: String?) throws {
    let keys = try ["left", "right"].map { name in
      try desk.plug {
        ($0.touch, $0.productName, $0.pin, $0.makeCredUvNotRqd) = (
          .manual, Array(name.utf8), pin, false
        )
      }
    }
    try desk.answerPIN("1234")
    let enroll = try desk.start("enroll")
    try eventually("both blinking") { keys.allSatisfy(\.isBlinking) }
    keys[1].configuration.touch = .now
    try enroll.wait().ends(0, "Enrolled \"right\"")
    try keys[0].awaitCancel()
    #expect(keys[0].pinCount == 0)
  }

  @Test func aSpareOfTheSameModelIsAskedForItsOwnPIN() throws {
    try desk.answerPIN("1234")
    for _ in 1...2 {
      try desk.plug { $0.pin = "1234" }
      try desk.run("enroll", "--policy", "verify").ends(0)
    }
  }

  @Test func twoKeysCanShareOnePort() throws {
    let key = try desk.enroll { $0.seed = "first" }
    func swap(to seed: String) {
      key.unplug()
      key.configuration.seed = seed
      key.replug()
    }
    swap(to: "second")
    let enroll = try desk.onTerminal("enroll", "--name", "spare").awaits("not enrolled")
    swap(to: "first")
    try enroll.awaits("already enrolled as \"main\"")
    swap(to: "second")
    try enroll.wait().ends(0, "Enrolled \"spare\"")
  }

  @Test func renameChecksItsNames() throws {
    try desk.enroll("work")
    try desk.enroll("spare")
    try desk.run("rename", "wrok", "x").ends(1, "Did you mean \"work\"?")
    try desk.run("rename", "work", "Spare").ends(1, "already named")
    try desk.run("rename", "work", "a\nb").ends(2)
    try desk.run("rename", "work", "Work key").ends(0)
    #expect(try desk.keyNames == ["Work key", "spare"])
  }

  @Test func resetAsksFirst() throws {
    try desk.enroll().unplug()
    try desk.run("reset").ends(2, "--yes")
    try desk.onTerminal("reset").awaits("Type").type("no\n").wait().ends(1)
    #expect(try desk.keyNames == ["main"])
    try desk.onTerminal("reset").awaits("Type").type("yes\n").wait().ends(0)
    #expect(try desk.keyNames == [])
  }
}
