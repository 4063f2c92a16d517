import Glibc
import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// Programs that ask several times for one command. No test here sets `queue`.
@Suite(.timeLimited, .needsDesk, .needs("age", "git", "make", "python3")) struct TakingTurnsTests {
  let desk: Desk
  let key: VirtualKey

  init() throws {
    desk = try Desk()
    key = try desk.enroll()
    try desk.makeVault(["aws/AWS_ACCESS_KEY_ID": "id", "aws/AWS_SECRET_ACCESS_KEY": "key"])
  }

  /// The repository `work` gets four remotes, and the vault their login.
  private func makeRemotes() throws -> LoginServer {
    try desk.home.write("login", "me:t0ken")
    let server = try LoginServer(at: desk)
    try desk.makeRepository(on: server)
    try desk.shell(
      "for n in 1 2 3; do git -C work remote add r$n http://\(server.host)/r.git; done"
    ).ends(0)
    try desk.succeed(
      ["credential", "git", "store"],
      input: "protocol=http\nhost=\(server.host)\nusername=me\npassword=t0ken\n")
    return server
  }

  private func makeAgeFile() throws {
    try desk.shell(
      "keygate age recipient >recipients; keygate age identity >identity; echo text | age -R recipients >file"
    ).ends(0)
  }

  /// `make -j4` then runs a wrapped program four times.
  private func makeTargets() throws {
    try desk.succeed(["wrap", "touch"])
    try desk.home.write("Makefile", "all: a b c d\na b c d:\n\t.local/share/keygate/bin/touch $@\n")
  }

  @Test func aParallelFetchGetsEveryLoginForOneTouch() throws {
    let server = try makeRemotes()
    defer { withExtendedLifetime(server) {} }
    let fetch = try desk.start("git -C work fetch --all -j4", untilWaiting: 3, for: key)
    key.touchFromNowOn()
    try fetch.wait().ends(0)
    #expect(key.touchCount == 1)
  }

  @Test(arguments: [
    "age -d -i identity file", "keygate credential aws aws",
    "keygate env --secret ID=aws/AWS_ACCESS_KEY_ID", "echo x | docker-credential-keygate erase",
  ])
  func twoAtOnceBothPass(command: String) throws {
    try makeAgeFile()
    let both = try desk.start("\(command) & \(command) && wait $!", untilWaiting: 1, for: key)
    key.touchFromNowOn()
    try both.wait().ends(0)
  }

  @Test func wrappersTakeTurnsUnderMake() throws {
    try makeTargets()
    let make = try desk.start("make -j4", untilWaiting: 3, for: key)
    key.touchFromNowOn()
    try make.wait().ends(0)
    #expect(["a", "b", "c", "d"].allSatisfy(desk.home.has))
  }

  @Test(arguments: ["-j1", "-j4"], [true, false])
  func aRefusedFetchCostsOneAttemptAndTheNextAsksAgain(jobs: String, isDeclined: Bool) throws {
    let server = try makeRemotes()
    defer { withExtendedLifetime(server) {} }
    try desk.home.settings("timeout = 2s")
    key.configuration.touch = isDeclined ? .decline : .manual
    let script = "git -C work fetch --all \(jobs); echo first $? >&2; read _ <go; git -C work fetch"
    try desk.shell("mkfifo go").ends(0)
    let shell = try desk.launch(["sh", "-c", script]).awaits("first 1")
    #expect(shell.err.ranges(of: "earlier request was not approved").count == 3)
    #expect(try desk.attemptsLeft == 2)
    try desk.home.settings("")
    key.configuration.touch = .now
    try desk.shell("echo >go")
    try shell.wait().ends(0)
  }

  @Test func aRefusalUnderMakeEndsTheRequestsThatWait() throws {
    try makeTargets()
    try desk.home.settings("timeout = 2s")
    key.configuration.touch = .manual
    let make = try desk.shell("make -j4").ends(2)
    #expect(make.err.ranges(of: "earlier request was not approved").count == 3)
    #expect(try desk.attemptsLeft == 2)
  }

  @Test(.needsConda, arguments: [true, false])
  func sopsCostsOneAttemptWhateverItsRecipients(isDeclined: Bool) throws {
    desk.useConda("sops")
    try makeAgeFile()
    try desk.shell(
      """
      mkdir -p .config/sops/age && cp identity .config/sops/age/keys.txt && echo 'a: b' >f.yaml
      other() { age-keygen | age-keygen -y; }
      sops encrypt -i --age "$(other),$(other),$(cat recipients)" f.yaml
      """
    ).ends(0)
    try desk.home.settings("timeout = 1s")
    key.configuration.touch = isDeclined ? .decline : .manual
    let sops = try desk.shell("sops -d f.yaml").ends(128)
    #expect(sops.err.ranges(of: "Touch your security key").count <= 1)
    #expect(try desk.attemptsLeft == 2)
  }

  @Test func anotherCommandThatWaitedIsStillAskedButAMissedTouchCostsNothingMore() throws {
    try desk.home.settings("queue = yes\ntimeout = 3s")
    key.configuration.touch = .manual
    let first = try desk.start("unlock").awaits("Touch")
    let second = try desk.start("unlock").awaits("waits its turn")
    try first.wait().ends(1, "2 attempts left")
    try second.wait().ends(1, "Touch your security key", "not touched in time")
    #expect(try desk.attemptsLeft == 2)
  }

  @Test func aScriptThatGoesOnAfterAMissedTouchPaysOnce() throws {
    try desk.home.settings("timeout = 1s")
    key.configuration.touch = .manual
    let script = try desk.shell("for n in 1 2; do keygate credential aws aws; done").ends(1)
    #expect(script.err.ranges(of: "not touched in time").count == 2)
    #expect(try desk.attemptsLeft == 2)
  }

  @Test func onceAttemptsAreRestoredTheSameScriptPaysAgain() throws {
    try desk.home.settings("timeout = 1s")
    key.configuration.touch = .manual
    try desk.shell("keygate credential aws aws; rm \(Home.state); keygate credential aws aws").ends(
      1)
    #expect(try desk.attemptsLeft == 2)
  }

  @Test func anEditorThatFetchesInTheBackgroundLocksNoTerminal() throws {
    try desk.home.settings("timeout = 1s\nattempts = 2")
    key.configuration.touch = .manual
    for _ in 1...2 { try desk.gitHelper("get").ends(1, "not touched in time") }
    try desk.gitHelper("get").ends(3)
    try desk.onTerminal("status").wait().ends(0, "2 attempts left")
  }

  @Test func aHelperEndsWhenGitDoes() throws {
    try desk.home.write("request", "protocol=https\nhost=example.org\n")
    let git = try desk.start(
      "exec git -c credential.helper=keygate credential fill <request", untilWaiting: 0, for: key)
    git.signal(SIGKILL)
    try key.awaitCancel()
    try eventually("the refusal in the log") { try desk.run("log").out.contains("example.org") }
    #expect(try desk.attemptsLeft == 3)
  }
}
