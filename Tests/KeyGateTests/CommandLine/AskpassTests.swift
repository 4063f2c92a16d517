import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk) struct AskpassTests {
  let desk: Desk
  let key: VirtualKey

  init() throws {
    desk = try Desk()
    key = try desk.enroll { $0.pin = "100%ok" }
  }

  private func verify() throws -> Outcome { try desk.run("unlock", "--policy", "verify") }

  @Test(.needs("pinentry-tty")) func aRealPinentryThatCannotShowItselfSpendsNoTry() throws {
    desk.environment["KEYGATE_ASKPASS"] = "pinentry-tty"
    #expect(try verify().status != 0 && key.pinCount == 0 && desk.attemptsLeft == 3)
  }

  @Test(arguments: [
    ("D 100%25ok\nOK", 0), ("ERR 83886179 Operation cancelled", 1), ("ERR 1 No", 4),
  ])
  func aPinentryIsAskedInItsOwnProtocol(reply: String, status: Int32) throws {
    try desk.home.script(
      "askpass",
      """
      echo OK Pleased to meet you
      while read -r line; do
        if [ "$line" = GETPIN ]; then echo '\(reply)'; else echo OK; fi
      done
      """)
    try verify().ends(status)
    #expect(key.pinTriesLeft == 8)
  }

  @Test func severalLinesAreNoPIN() throws {
    try desk.home.script("askpass", "echo warning; echo 100%ok")
    try verify().ends(4, "several lines")
    #expect(key.pinCount == 0)
  }
}
