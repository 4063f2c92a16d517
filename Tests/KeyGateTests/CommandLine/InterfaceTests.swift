import KeyGate
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk) struct InterfaceTests {
  let desk: Desk
  init() throws { desk = try Desk() }

  @Test func helpAndVersion() throws {
    try desk.run("--version").ends(0, "keygate \(keyGateVersion)")
    try desk.run("--help").ends(0, "enroll", "secret add-key")
    try desk.run("exec", "--help").ends(0, "--fresh", "Example:")
    #expect(try !desk.run("secret", "--help").ends(0, "secret recover").out.contains("unwrap"))
  }

  @Test(arguments: [
    ("enrol", "Did you mean `keygate enroll`?"),
    ("secret gte X", "Did you mean `keygate secret get`?"),
    ("unlock --jsno", "Did you mean --json?"), ("unlock --timeout", "needs a value"),
    ("unlock --timeout=0", "from 1s to 1h"), ("unlock --policy strong", "not a policy"),
    ("unlock --json=1", "takes no value"), ("rename one", "NEW is missing"),
    ("lock now", "one argument too many"),
    ("secret", "needs a command"), ("list --user root", "needs --system"),
    ("completions csh", "bash, zsh or fish"),
  ])
  func aMistakeGetsASuggestion(line: String, advice: String) throws {
    #expect(try desk.run(line.split(separator: " ").map(String.init)).ends(2, advice).out == "")
  }

  @Test func aTerminalSeesTheFourStatesInColourUnlessToldNotTo() throws {
    let key = try desk.enroll()
    func show(_ flags: String = "") throws -> Child {
      try desk.launch(["sh", "-c", "keygate unlock \(flags) >/dev/tty 2>&1"], columns: 80)
    }
    key.configuration.touch = .manual
    let prompt = try show("--reason 'Open the diary'").awaits("Open the diary").awaits(
      "/\u{1b}[0m Touch"
    ).awaits("-\u{1b}[0m Touch")
    try eventually("a touch") { key.touch() }
    try prompt.wait().ends(0, "\u{1b}[32mUnlocked")
    key.configuration.touch = .decline
    try show().wait().ends(1, "\u{1b}[31merror:", "2 attempts left")
    desk.environment["NO_COLOR"] = "1"
    #expect(try !show().wait().ends(1, "error:", "1 attempt left").screen.contains("\u{1b}[3"))
    #expect(try !desk.run("unlock").ends(1).err.contains("\u{1b}"))
    try show().wait().ends(3, "Locked for 0")
  }

  @Test func aNarrowTerminalNeverHasALineRedrawnThatWraps() throws {
    try desk.enroll().configuration.touch = .after(.milliseconds(500))
    let screen = try desk.onTerminal("unlock", columns: 20).wait().ends(0).screen
    #expect(screen.ranges(of: "Touch your security key.").count == 1)
  }

  @Test(.needs("bash", "zsh", "fish")) func completionsOfferCommandsFlagsAndPolicies() throws {
    for (line, offer) in [
      ("", "enroll"), ("", "secret"), ("secret ", "add-key"), ("unlock --", "--for"),
      ("exec --policy ", "verify"),
    ] {
      let words = ("keygate " + line).split(separator: " ", omittingEmptySubsequences: false)
      let list = words.map { "'\($0)'" }.joined(separator: " ")
      let scripts = [
        "bash":
          "source <(keygate completions bash); COMP_WORDS=(\(list)); COMP_CWORD=\(words.count - 1); _keygate; echo ${COMPREPLY[*]}",
        "zsh":
          "compdef() { :; }; compadd() { print -- $@; }; source <(keygate completions zsh); words=(\(list)); CURRENT=\(words.count); _keygate",
        "fish": "keygate completions fish | source; complete -C 'keygate \(line)'",
      ]
      for (shell, script) in scripts {
        let offered = try desk.launch([shell, "-c", script]).wait().ends(0, offer).out
        #expect(line.isEmpty || !offered.contains("unwrap"), "\(shell)")
      }
    }
  }

  @Test(.needs("man")) func theManualPageListsTheCommandsWithNoWarning() throws {
    let page = try repositoryFile("docs/keygate.1.in").replacing(
      "@COMMANDS@\n", with: desk.run("help", "--man").out)
    try desk.home.write("keygate.1", page)
    #expect(
      try desk.shell("man --warnings -l keygate.1").ends(0, "keygate secret add-key", "--when WORD")
        .err == "")
  }
}
