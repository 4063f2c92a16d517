import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// What newer versions of git say besides a user name and a password.
@Suite(.timeLimited, .needsDesk, .needs("age", "git")) struct GitProtocolTests {
  private static let password = "username=me\npassword=pass\n"
  private static let bearer = "capability[]=authtype\nauthtype=Bearer\ncredential="

  let desk: Desk
  let key: VirtualKey

  init() throws {
    desk = try Desk()
    key = try desk.enroll()
    try desk.makeVault()
    desk.environment["GIT_CONFIG_NOSYSTEM"] = "1"
    desk.environment["GIT_TERMINAL_PROMPT"] = "0"
    try desk.gitHelper("store", Self.password).ends(0)
  }

  @Test func aNewRefreshTokenOrExpiryIsStoredWithTheSamePassword() throws {
    for number in 1...2 {
      let renewal = "oauth_refresh_token=r\(number)\npassword_expiry_utc=999999999\(number)\n"
      try desk.gitHelper("get").ends(0)
      try desk.gitHelper("store", Self.password + renewal).ends(0)
      #expect(try desk.gitHelper("get").out == Self.password + renewal)
    }
  }

  @Test func whatAnyGitSendsBackTakesNoTouchAndLosesNothing() throws {
    let (token, expiry) = ("oauth_refresh_token=r\n", "password_expiry_utc=9999999999\n")
    try desk.gitHelper("store", Self.password + token + expiry).ends(0)
    try desk.gitHelper("get").ends(0)
    key.clearRecord()
    for known in [token + expiry, expiry, ""] {
      try desk.gitHelper("store", Self.password + known).ends(0)
    }
    #expect(key.touchCount == 0)
    #expect(try desk.gitHelper("get").out == Self.password + token + expiry)
  }

  @Test(arguments: ["", "username=me\n"]) func aTokenNeverTouchesAPassword(user: String) throws {
    try desk.gitHelper("erase", user + Self.bearer + "unknown").ends(0)
    try desk.gitHelper("store", user + Self.bearer + "tok").ends(0)
    #expect(try desk.gitHelper("get").out == Self.password)
    try desk.gitHelper("erase", user + Self.bearer + "other").ends(0)
    #expect(
      try desk.gitHelper("get", "capability[]=authtype").out
        == "capability[]=authtype\n\(user)credential=tok\nauthtype=Bearer\n")
    try desk.gitHelper("erase", user + Self.bearer + "tok").ends(0, "Erased")
    #expect(try desk.gitHelper("get", "capability[]=authtype").out == Self.password)
  }

  @Test func whatIsEphemeralOrHoldsNoSecretIsPassedOver() throws {
    key.clearRecord()
    for operation in ["store", "erase"] {
      try desk.gitHelper(operation, Self.bearer + "once", "ephemeral=1").ends(0)
    }
    try desk.gitHelper("store", "username=me").ends(0)
    try desk.gitHelper("store", "password=x").ends(1, "no username")
    try desk.gitHelper("store", "credential=x").ends(1, "no authtype")
    #expect(key.touchCount == 0)
  }

  @Test(.needsConda) func theNewestGitStoresGetsAndErasesAToken() throws {
    desk.useConda("git")
    let place = "protocol=https\nhost=example.org\n"
    func git(_ operation: String, _ request: String) throws -> String {
      let command = ["env", "git", "-c", "credential.helper=keygate", "credential", operation]
      return try desk.launch(command, input: Array((request + place).utf8)).wait().ends(0).out
    }
    let token = Self.bearer + "tok\n"
    _ = try git("approve", token)
    #expect(try git("fill", "capability[]=authtype\n") == token + place)
    _ = try git("reject", token)
    #expect(try git("fill", "") == place + Self.password)
    try desk.shell("git credential-keygate capability").ends(0, "version 0\ncapability authtype\n")
  }

  @Test func onATerminalGitsStderrStaysEmpty() throws {
    let request = Array("protocol=https\nhost=example.org\n".utf8)
    let reject = ["git", "-c", "credential.helper=keygate", "credential", "reject"]
    let outcome = try desk.launch(reject, input: request, columns: 200).wait().ends(0)
    #expect(outcome.err == "" && outcome.screen.contains("keygate secret undo"))
  }
}
