import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk, .needs("age")) struct AgePromptTests {
  @Test func withNoTerminalAgePrintsTheRequestBeforeTheKeyBlinks() throws {
    let desk = try Desk()
    let key = try desk.enroll()
    try desk.shell("keygate age recipient >r && keygate age identity >i && echo x | age -R r -o f")
      .ends(0)
    key.configuration.touch = .manual
    let age = try desk.launch(["age", "-d", "-i", "i", "f"])
    try age.awaits("Decrypt an age file").awaits("Touch your security key")
    try key.awaitBlink()
    key.touch()
    #expect(try age.wait().ends(0).out == "x\n")
  }
}
