import Glibc
import KeyGate
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk) struct PINCommandTests {
  let desk: Desk

  init() throws { desk = try Desk() }

  private func typeNew(_ pin: String, again: String? = nil, into child: Child) throws -> Outcome {
    try child.awaits("New PIN (at least").type(pin + "\n").awaits("again").type(
      (again ?? pin) + "\n"
    ).wait()
  }

  @Test func aFirstPINIsSetInComposedFormAndNeverShown() throws {
    let key = try desk.plug()
    let outcome = try typeNew("se\u{301}same", into: desk.onTerminal("pin", "set")).ends(0)
    #expect(key.configuration.pin.map { Array($0.utf8) } == Array("s\u{e9}same".utf8))
    #expect(!outcome.screen.contains("same"))
    try desk.onTerminal("pin", "set").wait().ends(1, "keygate pin change")
  }

  @Test func aSlipChangesNothing() throws {
    let key = try desk.plug { $0.minPINLength = 6 }
    try typeNew("123456", again: "123457", into: desk.onTerminal("pin", "set")).ends(1, "differ")
    try typeNew("ééééé", into: desk.onTerminal("pin", "set")).ends(1, "from 6 characters")
    try desk.onTerminal("pin", "change").wait().ends(4, "keygate pin set")
    try desk.run("pin", "set").ends(2, "needs a terminal")
    #expect(key.configuration.pin == nil)
  }

  @Test func aWrongCurrentPINCostsAnAttemptAndTheNewOneIsAskedForOnce() throws {
    let key = try desk.plug { $0.pin = "1234" }
    let change = try desk.onTerminal("pin", "change").awaits("PIN for").type("0000\n")
    try change.awaits("New PIN (").type("5678\n").awaits("again").type("5678\n")
    try change.awaits("2 attempts left").awaits("PIN for").type("1234\n").wait().ends(0)
    #expect(key.configuration.pin == "5678")
  }

  @Test func aKeyThatDemandsANewPINGetsOne() throws {
    let key = try desk.plug {
      $0.pin = "1234"
      $0.minPINLength = 6
      $0.forcePINChange = true
    }
    try typeNew("123456", into: desk.onTerminal("pin", "change").awaits("PIN for").type("1234\n"))
      .ends(0)
    #expect(key.configuration.pin == "123456")
  }

  @Test func aTouchPicksAmongSeveralKeys() throws {
    let keys = try (1...2).map { _ in try desk.plug { $0.touch = .manual } }
    let set = try desk.onTerminal("pin", "set")
    try keys[1].awaitBlink()
    keys[1].touch()
    try typeNew("4321", into: set).ends(0)
    #expect(keys.map(\.configuration.pin) == [nil, "4321"])
  }

  @Test func aChangeMakesTheAgentForgetTheOldPIN() throws {
    let key = try desk.enroll("main", "--policy", "verify") { $0.pin = "1234" }
    try desk.home.settings("remember-pin = 1h")
    try desk.run("unlock").ends(0)
    try typeNew("5678", into: desk.onTerminal("pin", "change").awaits("PIN for").type("1234\n"))
      .ends(0)
    try desk.answerPIN("5678")
    key.clearRecord()
    try desk.run("unlock").ends(0)
    #expect(key.pinCount == 1)
  }

  @Test func aU2FKeyTakesNone() throws {
    try desk.plug { $0.kind = .u2f }
    try desk.onTerminal("pin", "set").wait().ends(4, "takes no PIN")
  }
}
