import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk) struct KeyManagementTests {
  let desk: Desk
  init() throws { desk = try Desk() }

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

  @Test func resetAsksFirst() throws {
    try desk.enroll().unplug()
    try desk.run("reset").ends(2, "--yes")
    try desk.onTerminal("reset").awaits("Type").type("no\n").wait().ends(1)
    #expect(try desk.keyNames == ["main"])
    try desk.onTerminal("reset").awaits("Type").type("yes\n").wait().ends(0)
    #expect(try desk.keyNames == [])
  }
}
