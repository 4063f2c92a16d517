import Glibc
import KeyGate
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk) struct ConfigTests {
  static let file = ".config/keygate/config"
  let desk: Desk

  init() throws { desk = try Desk() }

  @Test func itListsReadsAndChanges() throws {
    let listing = try desk.run("config").ends(0, "lease = 0\n", "policy = touch\n").out
    #expect(try desk.run("config", "Timeout").ends(0).out == "30s\n" && !desk.home.has(Self.file))
    try desk.run("config", "lease", "480M").ends(0, "lease = 8h", "a coding agent too")
    #expect(try desk.home.read(Self.file) == "lease = 8h\n")
    try desk.run("config", "lease", "--json").ends(0, #"{"settings":{"lease":"8h"}}"#)
    try desk.home.settings(listing)
    #expect(try desk.run("config").out == listing)
  }

  @Test(arguments: [
    ("# mine\nGrace=1m   # short\n\nqueue = no\n", "# mine\nGrace= 5m   # short\n\nqueue = no\n"),
    ("\u{feff}grace = 1m\r\n# grace = 2m\r\n", "\u{feff}grace = 5m\r\n# grace = 2m\r\n"),
    ("# mine\r\nqueue = no", "# mine\r\nqueue = no\r\ngrace = 5m\r\n"),
    ("grace = soon#why\ngrace = 1m\n", "grace = 5m #why\ngrace = 5m\n"),
  ])
  func aChangeKeepsTheRestOfTheFile(before: String, after: String) throws {
    try desk.home.settings(before)
    try desk.run("config", "grace", "5m").ends(0)
    #expect(try desk.home.bytes(Self.file) == Array(after.utf8))
  }

  @Test(arguments: [
    ("lease", "13h", "from 0s to 12h"), ("leese", "1h", "Did you mean `lease`?"),
    ("policy", "touch\nattempts = 10", "not a value"), ("queue", "yes # why", "yes or no"),
    ("lease-secrets", "** !prod/**", "commas"), ("attempts", "", "1 to 10"),
  ])
  func aBadValueIsRefusedBeforeAnythingIsWritten(name: String, value: String, advice: String) throws
  {
    try desk.run("config", name, value).ends(2, advice)
    #expect(!desk.home.has(".config/keygate"))
  }

  @Test func aFaultOnAnotherLineIsNamedAndNothingChanges() throws {
    try desk.home.settings("grace = 1m\nnonsense\n")
    try desk.run("config", "grace", "5m").ends(2, "line 2")
    #expect(try desk.home.read(Self.file) == "grace = 1m\nnonsense\n")
  }

  @Test func aLinkIntoDotfilesStaysALinkWithItsMode() throws {
    try desk.home.write("dotfiles/keygate", "# shared\n", mode: 0o644)
    try desk.shell("mkdir -p .config/keygate; ln -s ../../dotfiles/keygate \(Self.file)").ends(0)
    try desk.run("config", "queue", "on").ends(0)
    try desk.shell("test -L \(Self.file) && stat -c %a dotfiles/keygate && cat dotfiles/keygate")
      .ends(
        0, "644\n# shared\nqueue = yes\n")
    chmod(desk.home["dotfiles/keygate"], 0o444)
    try desk.runUnprivileged("config", "queue", "no").ends(6, "cannot be written")
  }

  @Test func changesAtTheSameTimeAreAllKept() throws {
    let names = ["grace", "lease", "lockout", "timeout", "remember-pin"]
    try desk.shell(names.map { "keygate config \($0) 7m &" }.joined() + " wait").ends(0)
    #expect(try desk.home.read(Self.file).ranges(of: " = 7m\n").count == names.count)
  }
}
