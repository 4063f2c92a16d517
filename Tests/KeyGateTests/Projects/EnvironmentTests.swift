import KeyGateProcess
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk, .needs("age")) struct EnvironmentTests {
  let desk: Desk
  let key: VirtualKey

  init() throws {
    desk = try Desk()
    key = try desk.enroll()
    try desk.makeVault()
    try desk.succeed(
      ["secret", "import", "-"], input: "dev/A=alpha\ndev/B=beta\ndev/deep/C=gamma\ndevops=delta\n")
    key.clearRecord()
  }

  @Test func aFileChoosesSecretsAndThePromptAndTheLogNameThemAll() throws {
    try desk.home.write(
      ".env",
      "\u{feff}X=keygate://dev/A\r\n\r\nexport Y = \"KeyGate://devops\"\r\nPLAIN=in-clear keygate://dev/B\r\n"
    )
    let outcome = try desk.shell(
      "keygate exec --env-file .env printenv X Y PLAIN", touches: 1, of: key)
    #expect(outcome.out == "alpha\ndelta\nin-clear keygate://dev/B\n")
    outcome.ends(0, "Secrets: dev/A, devops\n", "Set by a file: PLAIN, X, Y\n")
    #expect(try !outcome.err.contains("Warning") && !desk.home.read(Home.log).contains("in-clear"))
    try desk.run("log", "--verify", "--last", "1").ends(0, "set by a file: PLAIN, X, Y")
    try desk.shell("sed -i s/PLAIN/OTHER/ \(Home.log); keygate log --verify").ends(1, "was edited")
  }

  @Test func aPrefixGivesWhatIsDirectlyUnderItAndTheLaterSourceWins() throws {
    try desk.home.write(".env", "A=from-file\nB=keygate://missing\n")
    func values(_ flags: String) throws -> String {
      try desk.shell("keygate exec \(flags) sh -c 'echo $A $B $C $devops'", touches: 1, of: key).out
    }
    #expect(try values("--secret-prefix dev") == "alpha beta\n")
    #expect(
      try values("--secret-prefix dev/ --env-file .env --secret B=devops") == "from-file delta\n")
    #expect(
      try values("--secret A=missing --secret A=devops --secret-prefix dev/deep") == "delta gamma\n"
    )
    #expect(try values("--secret A=devops --secret-prefix dev/") == "alpha beta\n")
  }

  @Test(arguments: [
    "PATH", "LD_PRELOAD", "BASH_ENV", "NODE_OPTIONS", "npm_config_script_shell", "PYTHONPATH",
    "GIT_SSH_COMMAND",
  ])
  func aFileThatChangesWhichCodeRunsIsShownEvenUnderALease(variable: String) throws {
    try desk.home.write("plain.env", "UPLOAD_PATH=/x\n")
    try desk.home.write("leased.env", "X=keygate://dev/A\n")
    try desk.home.write("code.env", "\(variable)=\n")
    let lease = "keygate unlock --for 1h --secret-prefix dev/"
    let quiet = "keygate exec --env-file plain.env true && keygate exec --env-file leased.env true"
    try desk.shell(
      "\(lease) && \(quiet) && keygate env --env-file leased.env; true", touches: 1, of: key
    ).ends(0, "alpha")
    for flags in ["--env-file code.env", "--env-file leased.env --env-file code.env"] {
      try desk.shell(
        "\(lease) && keygate exec \(flags) true && keygate env \(flags); true", touches: 3, of: key
      )
      .ends(0, "Warning: the file changes which code runs, with \(variable)\n")
    }
  }

  @Test func aLeaseOnAPrefixEndsForItWhenASecretIsAddedThere() throws {
    let script = """
      keygate unlock --for 1h --secret-prefix dev/ >/dev/null && keygate exec --secret-prefix dev/ printenv A &&
      printf new | keygate secret set dev/NEW >/dev/null && keygate exec --secret-prefix dev/ printenv NEW; true
      """
    #expect(try desk.shell(script, touches: 3, of: key).out == "alpha\nnew\n")
  }

  @Test func aBadFileOrFlagIsRefusedBeforeTheKeyIsAsked() throws {
    try desk.home.write("bad.env", "A=1\nB=keygate://dev/*\n")
    try desk.home.write("long.env", (0...1000).map { "V\($0)=1\n" }.joined())
    let cases = [
      ("--env-file bad.env", "bad.env, at B"), ("--env-file none.env", "cannot be read"),
      ("--env-file long.env", "1,000"),
      ("--secret-file dev/A", "KEY_FILE=dev/A"), ("--secret-prefix 'dev/*'", "cannot be"),
      ("--secret 'dev/*'", "cannot be"),
    ]
    for (flags, cause) in cases {
      try desk.shell("keygate exec \(flags) touch ran").ends(125, cause)
    }
    try desk.run("env").ends(2, "Nothing is chosen")
    try desk.run("env", "--secret", "dev/A").ends(1, "VAR=NAME")
    try desk.run("env", "--secret", "devops", "--format", "xml").ends(2, "sh, fish, json")
    #expect(key.touchCount == 0 && !desk.home.has("ran"))
  }

  @Test func aWrapperKeepsTheOrderAndTheFileThatItWasGiven() throws {
    try desk.home.write(".env", "A=keygate://devops\n")
    try desk.home.write("elsewhere/.env", "A=keygate://dev/B\n")
    try desk.succeed(["wrap", "printenv", "--secret-prefix", "dev/", "--env-file", ".env"])
    #expect(
      try desk.shell("cd elsewhere; ../.local/share/keygate/bin/printenv A B", touches: 1, of: key)
        .out == "delta\nbeta\n")
  }

  @Test(.needs("bash", "zsh", "fish"), arguments: ["sh", "bash", "zsh", "fish"])
  func whatEnvPrintsIsSafeToEvaluateWhateverTheValueHolds(shell: String) throws {
    var random = Seeded(state: 13)
    let pieces = [
      "'", "\"", "\\", "\n", "\r", "$(touch pwned)", "`touch pwned`", "(touch pwned)", ";", " ",
      "*", "!", "é", "\u{1b}",
    ]
    var values = (0..<12).map { _ in
      Array((0..<10).map { _ in pieces.randomElement(using: &random)! }.joined().utf8)
    }
    values += [[], Array(1...255)]
    let names = values.indices.map { "V\($0)" }
    for (name, value) in zip(names, values) {
      try desk.run(["secret", "set", "odd/\(name)"], input: value).ends(0)
    }
    let load =
      shell == "fish"
      ? "keygate env --secret-prefix odd --format fish | source"
      : #"eval "$(keygate env --secret-prefix odd)""#
    let outcome = try desk.launch([
      shell, "-c", "\(load); printenv -0 \(names.joined(separator: " "))",
    ]).wait().ends(0)
    #expect(outcome.bytes == values.flatMap { $0 + [0] } && !desk.home.has("pwned"))
  }

  @Test func aVariableThatAShellWouldEvaluateIsRefused() throws {
    try desk.succeed(["secret", "set", "trap"], input: "a[$(touch pwned)]")
    #expect(try desk.run("env", "--secret", "RANDOM=trap").ends(1, "would evaluate").out == "")
    #expect(
      try desk.run("env", "--format", "JSON", "--secret", "camelCase=trap").out
        == "{\"camelCase\":\"a[$(touch pwned)]\"}\n")
  }

  @Test(.needs("direnv")) func theDirenvRecipeLoadsUnderALease() throws {
    try desk.home.write("project/.envrc", recipe(in: "projects", containing: "# .envrc"))
    try desk.home.write("project/.env", "TOKEN=keygate://dev/A\n")
    let script =
      "cd project; direnv allow; keygate unlock --for 1h --secret-prefix dev/ >/dev/null; direnv exec . printenv TOKEN; true"
    #expect(try desk.shell(script, touches: 1, of: key).out == "alpha\n")
  }

  @Test(
    .needs("bash"),
    arguments: [
      ("secret get --ti", "--timeout"), ("sync --wa", "--wait"), ("sync ''", ""),
      ("exec --env-file ''", ""),
    ])
  func bashOffersOptionsAfterADashAndLeavesPathsToTheShell(typed: String, offered: String) throws {
    try desk.home.write(
      "try",
      "source <(keygate completions bash); COMP_WORDS=(keygate \(typed)); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _keygate; echo ${COMPREPLY[*]}"
    )
    #expect(try desk.shell("bash try").ends(0).out == offered + "\n")
  }

  @Test(.needs("bash", "zsh", "fish")) func namesCompleteOnlyWhileALeaseIsOpen() throws {
    let scripts = [
      "bash -c 'source <(keygate completions bash); COMP_WORDS=(keygate secret get de); COMP_CWORD=3; _keygate; echo ${COMPREPLY[*]}'",
      "zsh -c 'compdef() { :; }; compadd() { print -- $@; }; source <(keygate completions zsh); words=(keygate exec --secret de); CURRENT=4; _keygate'",
      #"fish -c "keygate completions fish | source; complete -C 'keygate secret get de'""#,
    ]
    for script in scripts {
      #expect(try !desk.shell("\(script); true", touches: 0, of: key).out.contains("dev"))
      let offered = try desk.shell(
        "keygate unlock --for 1h --secret dev/B >/dev/null; \(script); true", touches: 1, of: key
      ).out
      #expect(offered.contains("dev/B") && !offered.contains("dev/A"), "\(script)")
    }
  }
}
