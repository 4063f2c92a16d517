import KeyGate
import KeyGateOS
import KeyGateTestSupport
import Testing

@Suite(.timeLimited) struct SettingsTests {
  private func parse(_ text: String) throws -> Settings {
    try Settings(parsing: Array(text.utf8), path: "config")
  }

  @Test(arguments: [
    "policy = verify\ntimeout = 45\nattempts = 5\nlockout = 1h\ngrace = 5m\n",
    "\u{feff}POLICY=Verify\r\n\r\n  Timeout\t= 45S # seconds\r\n# note\r\nattempts=5\r\nlockout = 60m\r\ngrace = \"5 m\"",
    "policy = 'verify'\rtimeout=45s\rattempts=5\rattempts=5\rlockout=3600\rgrace=300\r",
  ])
  func aFileReadsHoweverItWasSaved(text: String) throws {
    var expected = Settings()
    expected.policy = .verify
    expected.timeout = .seconds(45)
    expected.attempts = 5
    expected.lockout = .seconds(3600)
    expected.grace = .seconds(300)
    #expect(try parse(text) == expected)
  }

  @Test(arguments: [
    "remember-pin = 8h\nqueue = yes\nlock-on-removal = yes\n",
    "\u{feff}Remember-PIN = 480m\r\nQUEUE = True # jobs\r\n\r\nlock-on-removal = \"on\"",
  ])
  func theDesktopSettingsRead(text: String) throws {
    let settings = try parse(text)
    #expect(settings.rememberPIN == .seconds(8 * 3600) && settings.queue && settings.lockOnRemoval)
  }

  @Test(arguments: [
    ("\n\ntimout = 5", "line 3", "Did you mean `timeout`?"),
    ("policy = none", "line 1", "touch, verify"),
    ("attempts = 0", "line 1", "1 to 10"), ("timeout = 1.5m", "line 1", "such as 45s"),
    ("lockout = 99999999999999999999h", "line 1", "24h"), ("grace", "no `=`", "name = value"),
    ("grace = 1m\r\ngrace = 2m", "line 2", "Keep one"), ("p\0o\0l\0", "not UTF-8", "as UTF-8"),
    ("remember_pin = 1h", "line 1", "`remember-pin`?"),
    ("remember-pin = yes", "`remember-pin`", "12h"), ("queue = 1", "`queue`", "yes or no"),
    ("timeout = 5\u{301}", "line 1", "such as 45s"),
  ])
  func aFaultNamesItsLineAndTheFix(text: String, cause: String, fix: String) throws {
    let error = try #require(throws: KeyGateError.self) { try parse(text) }
    #expect(
      error.code == .invalidSettings && error.message.contains(cause) && error.hint.contains(fix))
  }

  @Test(.needsDesk) func badSettingsStopTheProgramAndGoodOnesApply() throws {
    let desk = try Desk()
    try desk.enroll()
    try desk.home.settings("policy = verify")
    try desk.run("unlock").ends(4, "no PIN set")
    try desk.home.settings("# mine\npolcy = verify")
    try desk.run("unlock", "--json").ends(2, "config, line 2", "invalid_settings")
  }
}
