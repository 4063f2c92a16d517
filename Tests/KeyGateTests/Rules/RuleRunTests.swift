import Glibc
import KeyGateMonitor
import KeyGateOS
import KeyGateRules
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk, .needsRoot, .needs("age")) struct RuleRunTests {
  let machine: RuleMachine
  var key: VirtualKey { machine.key }

  init() throws { machine = try RuleMachine() }

  @Test func oneTouchRunsTheCommandAsItsAccountWithItsSecretAndNothingElse() throws {
    try machine.store("prod/other", "not for this rule")
    try machine.allow(
      "show",
      script: #"id; pwd; printf '[%s]' "$@"; echo; env | sort; echo "$TOKEN" | rev; exit 3"#,
      arguments: "--to {stage}", "argument stage = [a-z ]+")
    let outcome = try machine.run("LD_PRELOAD= BASH_ENV=/x keygate run show 'two words'").ends(3)
    #expect(
      outcome.out == """
        uid=61003(deploy) gid=61003(deploy) groups=61003(deploy)
        /
        [--to][two words]
        HOME=/var/home/deploy
        KEYGATE_CALLER=alice
        LANG=C.UTF-8
        LOGNAME=deploy
        PATH=\(TrustedPath.searchPath)
        PWD=/
        TOKEN=<concealed>
        USER=deploy
        \(String(RuleMachine.token.reversed()))

        """)
    #expect(key.touchCount == 1)
  }

  @Test func theLogHoldsTheSignedCommandAndThenItsOutcome() throws {
    try machine.allow("fail", script: "exit 7", arguments: "{n}", "argument n = [0-9]")
    try machine.run("keygate run --reason why fail 5").ends(7)
    let log = "keygate log --system --user alice --verify"
    let entries = try #require(machine.asRoot("\(log) --json").json.entries).suffix(2)
    #expect(entries.map(\.event) == ["approved", "finished"])
    #expect(entries.allSatisfy { $0.command == "/run/bin/fail 5" && $0.secrets == ["prod/token"] })
    #expect(entries.first?.reason == "why" && entries.last?.detail == "exit status 7")
    try machine.asRoot("sed -i 's|fail 5|fail 6|' /var/lib/keygate/61001.log.jsonl")
    try machine.run(log, as: "root").ends(1, "1 not")
  }

  @Test func everyRunTakesATouchWhateverTheSettingsSay() throws {
    try machine.allow("yes", script: "true", "policy = verify")
    try machine.asRoot("printf 'grace = 10m\\nremember-pin = 10m\\n' >/etc/keygate/config")
    try machine.asRoot("keygate secret policy verify --system --user alice")
    key.clearRecord()
    for _ in 0..<2 {
      try machine.start("keygate run --policy touch yes", onTerminal: true).awaits("PIN for main")
        .type("4711\n").wait().ends(0)
    }
    #expect(key.touchCount == 2 && key.pinCount == 2)
  }

  @Test func streamsAreCarriedByteForByteAndKeptApart() throws {
    try machine.allow("copy", script: #"cat; echo "error $TOKEN" >/dev/stderr"#)
    let outcome = try machine.run(
      "head -c 3000000 /dev/urandom >in; keygate run copy <in >out && cmp in out"
    ).ends(0)
    #expect(outcome.out.isEmpty && outcome.err.hasSuffix("error <concealed>\n"))
  }

  @Test func aSecretIsHiddenEvenWhenItIsWrittenInPieces() throws {
    try machine.allow(
      "slow", script: #"printf %s "${TOKEN%-*}"; sleep 0.2; echo x >&2; echo "-${TOKEN##*-}.""#)
    let outcome = try machine.run("keygate run slow 2>&1").ends(0, "<concealed>.\n")
    #expect(!outcome.out.contains("s3cr3t"))
  }

  @Test func theCommandHasNeitherTheCallersTerminalNorItsDescriptors() throws {
    try machine.write(
      rule: "list", "callers = alice\naccount = deploy\nrun = /usr/bin/ls -l /proc/self/fd/")
    try machine.allow("tty", script: "echo escaped >/dev/tty")
    let listing = try machine.start("keygate run list 7</etc/passwd", onTerminal: true).wait().ends(
      0)
    let targets = listing.out.matches(of: /-> (pipe|\S+)/).map(\.1)
    #expect(targets.count == 4 && targets.prefix(3) == ["pipe", "pipe", "pipe"], "\(listing)")
    let escape = try machine.start("keygate run tty", onTerminal: true).wait().ends(2, "/dev/tty")
    #expect(!escape.screen.contains("escaped"))
  }

  @Test func whatIsTypedGoesToTheCommandAndSoDoesCtrlC() throws {
    try machine.allow(
      "ask", script: #"trap 'echo caught; exit 9' INT; read -r a; echo "got $a"; sleep 600"#)
    let caller = try machine.start("exec keygate run ask >/dev/tty", onTerminal: true)
    try caller.awaits("Approved.").type("hello\n").awaits("got hello")
    try eventually("sleep") {
      machine.descendants.contains { ProcessStatus(of: $0)?.name == "sleep" }
    }
    try caller.type("\u{3}").wait().ends(9, "caught")
  }

  @Test(arguments: [SIGINT, SIGTERM, SIGHUP])
  func aSignalEndsTheCommandAndThenTheCallerTheSameWay(signal: Int32) throws {
    try machine.allow("stay", script: "echo started >&2; exec sleep 600")
    let caller = try machine.start("exec keygate run stay").awaits("started")
    caller.signal(signal)
    try caller.wait().ends(-signal)
    try machine.awaitRest()
  }

  @Test func aReaderThatLeavesEndsTheCommandAsAPipeWould() throws {
    try machine.allow("endless", script: "exec yes")
    try machine.run("{ keygate run endless; echo status $? >&2; } | head -n 1").ends(
      0, "status 141")
  }

  @Test(arguments: ["the caller", "the service", "the command"])
  func noChildOutlives(_ leaver: String) throws {
    try machine.allow(
      "stubborn",
      script: """
        setsid --fork sh -c 'trap "" TERM HUP; echo "child $$ ." >&2; while :; do sleep 1; done'
        read -r line
        """)
    let caller = try machine.start("mkfifo in; exec keygate run stubborn <>in").awaits(" .")
    let child = try #require(caller.err.firstMatch(of: /child (\d+)/).flatMap { pid_t($0.1) })
    switch leaver {
    case "the caller": caller.signal(SIGKILL)
    case "the service":
      machine.service.signal(SIGTERM)
      try caller.wait().ends(125, "service was stopped")
    default:
      try machine.run("echo >in")
      try caller.wait().ends(0)
    }
    try machine.desk.awaitEnd(of: child)
  }

  @Test func aMissingSecretRunsNothingAndIsLogged() throws {
    try machine.allow("two", script: "echo ran", "secret OTHER = prod/absent")
    #expect(try machine.run("keygate run two").ends(125, "prod/absent", "--system").out.isEmpty)
    try machine.asRoot("keygate log --system --user alice").ends(0, "not started: not_found")
  }

  @Test func theListShowsOnlyWhatTheCallerMayUse() throws {
    try machine.allow(
      "mine", script: "", arguments: "{x}", "argument x = a|b", "description = \u{1b}[2J")
    try machine.write(rule: "bobs", "callers = bob\naccount = root\nrun = /usr/bin/id")
    try machine.write(rule: "mine.bak", "callers = alice\naccount = root\nrun = /usr/bin/id")
    try machine.write(rule: "broken", "callers")
    let list = try machine.run("keygate run --list")
      .ends(0, "keygate run mine X", "X: a|b", "\\u{1B}[2J", "faults: broken")
    #expect(!list.out.contains("/usr/bin/id"))
    try machine.run("keygate run --list --json", as: "bob").ends(0, "\"bobs\"")
    try machine.run("keygate run mine.bak").ends(125, "no rule named")
  }

  @Test func aCallerCannotCutASecretShortWithASignal() throws {
    try machine.allow(
      "half", script: #"printf 'token %.9s' "$TOKEN"; echo paused >&2; exec sleep 600"#)
    let caller = try machine.start("exec keygate run half").awaits("paused")
    caller.signal(SIGINT)
    #expect(try caller.wait().out == "token ")
  }

  @Test func aSlowReaderGetsAllThatAChildStillHasToWrite() throws {
    try machine.allow("late", script: "head -c 3000000 /dev/zero &")
    try machine.run("keygate run late | { sleep 2; wc -c; }").ends(0, "3000000")
  }

  @Test func aWorkerThatIsKilledLeavesNoChildWithTheSecret() throws {
    try machine.allow("deep", script: "setsid --fork sleep 600; echo started >&2; sleep 600")
    let caller = try machine.start("keygate run deep").awaits("started")
    let processes = machine.descendants
    kill(processes[0], SIGKILL)
    try caller.wait().ends(125)
    for process in processes { try machine.desk.awaitEnd(of: process) }
  }

  @Test func norByLeavingAChildToBeEnded() throws {
    try machine.allow(
      "half",
      script:
        #"{ printf 'token %.9s' "$TOKEN"; touch ~/paused; exec sleep 600; } & until [ -e ~/paused ]; do sleep 0.01; done"#
    )
    #expect(try machine.run("keygate run half").ends(0).out == "token ")
  }
}
