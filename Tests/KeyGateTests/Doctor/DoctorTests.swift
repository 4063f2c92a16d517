import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk) struct DoctorTests {
  @Test func aSoundDeskHasNoFaultAndNeedsNoTouch() throws {
    let desk = try Desk()
    let key = try desk.enroll("my private name") { $0.pin = "1234" }
    let report = try desk.run("doctor").ends(
      0, "PIN tries: 8", "enrolled", "udev", "group", "No faults")
    #expect(key.record.blinkTimes.isEmpty && key.pinCount == 0 && !report.out.contains("private"))
  }

  @Test func itBlamesNoOtherProgramForKeyGatesOwnPrompt() throws {
    let desk = try Desk()
    let key = try desk.enroll()
    key.configuration.touch = .manual
    let waiting = try desk.start("exec", "true", "private")
    try key.awaitBlink()
    #expect(try !desk.run("doctor").ends(1, "Another KeyGate request").out.contains("private"))
    key.touch()
    try waiting.wait().ends(0)
  }

  @Test func aGraceSettingThatCannotWorkIsAFault() throws {
    let desk = try Desk()
    try desk.enroll()
    try desk.home.settings("grace = 1m")
    try desk.run("doctor").ends(0)
    desk.environment["XDG_RUNTIME_DIR"] = ""
    try desk.run("doctor").ends(1, "XDG_RUNTIME_DIR")
  }

  @Test func everyFaultHasItsFixAndNoneHidesAnother() throws {
    let desk = try Desk()
    let key = try desk.enroll { $0.pin = "1234" }
    key.configuration.touch = .decline
    for _ in 1...3 { try desk.run("unlock") }
    key.pinTriesLeft = 1
    try desk.home.settings("nonsense")
    try desk.home.write(Home.keys, "{")
    let report = try desk.run("doctor", "--json").ends(1, "~/.local/share/keygate/keys.json")
    let faults = try #require(try report.json.checks).filter { $0.level == "fault" }
    #expect(faults.map(\.check) == ["devices", "settings", "store", "lockout"])
    #expect(faults.allSatisfy { $0.fix != nil } && !report.out.contains(desk.home.path))
  }
}
