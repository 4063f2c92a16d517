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

  @Test func helpStartsWithTheDailyCommandsAndLeavesOutWhatOnlyProgramsCall() throws {
    func commands(_ text: String) -> [Substring] {
      text.matches(of: #/\n  ([a-z][a-z0-9 -]*[a-z])  /#).map(\.1)
    }
    let usual = commands(try desk.run("help").ends(0, "Every day:\n  secret get").out)
    let all = commands(try desk.run("help", "--all").out)
    #expect(
      Set(all).subtracting(usual).isSuperset(of: ["age plugin", "rule display", "credential git"]))
    try desk.run("credential", "--help").ends(0, "credential docker")
    // Completions come from the table of commands, and help from the list of topics.
    let table = try desk.run("completions", "bash").out.matches(of: /\n    '([a-z0-9 -]+) '\*\)/)
    #expect(table.map(\.1).sorted() == all.sorted())
  }

  @Test(.needs("age")) func statusSaysWhatIsSetUpWhatIsRememberedAndWhatComesNext() throws {
    try desk.run("status").ends(5, "Next: Plug in a key and run `keygate setup`")
    try desk.enroll()
    try desk.run("status").ends(
      0, "Set up for: commands\n", "Nothing is remembered.", "Next: Make a vault")
    try desk.makeVault()
    let text = try desk.run("status").ends(0, "commands, secrets", "Next: You have no spare key.")
      .out
    #expect(text.split(separator: "\n").count == 5)
  }

  @Test(.needs("age")) func theLogFindsASecret() throws {
    try desk.enroll("dev/A")
    try desk.makeVault(["dev/A": "1", "dev/B": "2", "web/C": "3"])
    try desk.shell(
      "keygate secret get dev/A; keygate exec --secret-prefix dev/ true; keygate secret get web/C"
    ).ends(0)
    func actions(_ name: String) throws -> [String?]? {
      try desk.run("log", "--secret", name, "--json").ends(0).json.entries?.map(\.action)
    }
    #expect(try actions("dev/A") == ["store_secrets", "read_secrets", "run"])
    #expect(try actions("web/") == ["store_secrets", "read_secrets"] && actions("dev") == [])
  }

  @Test(arguments: [
    ("get X", "Did you mean `keygate secret get`?"), ("show X", "`keygate secret get`"),
    ("ls", "`keygate secret list` or `keygate list`"), ("secret ls", "`keygate secret list`?"),
    ("rm X", "`keygate secret remove` or `keygate remove`"),
    ("secret rm X", "`keygate secret remove`?"),
    ("secret show X", "`keygate secret get`"),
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
