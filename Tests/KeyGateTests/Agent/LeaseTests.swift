import Glibc
import KeyGate
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk, .needs("age")) struct LeaseTests {
  let desk: Desk
  let key: VirtualKey
  let shell: Shell

  /// One terminal, with a lease on `dev/`.
  init() throws {
    desk = try Desk()
    key = try desk.enroll { $0.pin = "1234" }
    try desk.makeVault(
      ["dev/A": "alpha", "dev/B": "beta", "dev/deep/C": "gamma", "devops": "delta"], "--policy",
      "touch")
    shell = try Shell(at: desk, with: key)
    #expect(
      try shell.touches(
        "keygate unlock --for 8h --secret-prefix dev", printing: "Leased: dev/A, dev/B\r") == 1)
  }

  @Test func thoseSecretsAndNoOthersAreReadWithNoTouch() throws {
    #expect(shell.child.screen.contains("with no touch for 8h"))
    #expect(try shell.touches("keygate secret get dev/A", printing: "alpha") == 0)
    #expect(try shell.touches("keygate exec --secret X=dev/B printenv X", printing: "beta") == 0)
    #expect(try shell.touches("keygate exec true") == 0)
    for command in [
      "secret get dev/deep/C", "secret get devops", "secret list", "secret remove dev/B",
      "exec --secret X=dev/A --secret devops true", "exec --fresh --secret X=dev/A true",
    ] {
      #expect(try shell.touches("keygate \(command)") == 1, "\(command)")
    }
    try shell.child.type("keygate secret get dev/A --policy verify\n").awaits("PIN for")
  }

  @Test func itServesOnlyItsOwnTerminal() throws {
    try desk.onTerminal("secret", "get", "dev/A").wait().ends(0, "Touch")
    try desk.run("secret", "get", "dev/A").ends(0, "Touch")
    let lease = try #require(try desk.run("status", "--json").json.leases?.first)
    #expect(lease.secrets == ["dev/A", "dev/B"] && !lease.appliesHere && lease.seconds > 28000)
    try shell.touches("keygate status", printing: "Lease here, 0")
  }

  @Test func withNoTerminalItServesEveryDescendant() throws {
    key.clearRecord()
    let script = """
      keygate unlock --for 1h --secret devops
      sh -c 'setsid -w sh -c "keygate secret get devops && keygate exec echo ran; true"; true'
      true
      """
    try desk.shell(script).ends(0, "deltaran")
    #expect(key.touchCount == 1)
  }

  @Test func eachUseIsLoggedAndTheLogStillVerifies() throws {
    try shell.touches("keygate exec --reason why --secret X=dev/A true")
    let entries = try #require(try desk.run("log", "--verify", "--json").ends(0).json.entries)
    let use = entries[entries.count - 1]
    #expect(
      use.event == "lease" && use.secrets == ["dev/A"] && use.command == "/usr/bin/true"
        && use.reason == "why")
    let approval = entries[entries.count - 2]
    #expect(
      approval.action == "lease" && approval.secrets == ["dev/*"] && approval.verdict == "verified")
  }

  @Test func aUseThatCannotBeLoggedReleasesNothing() throws {
    try desk.shell("rm \(Home.log) && mkdir \(Home.log)").ends(0)
    try shell.child.type("keygate secret get dev/A >/dev/tty; echo ended $? >/dev/tty\n").awaits(
      "ended 6")
    #expect(!shell.child.screen.contains("alpha"))
  }

  @Test func aChangedSecretIsNeverStaleAndTheOthersStay() throws {
    #expect(try shell.touches("printf new-value | keygate secret set dev/A") == 1)
    #expect(try shell.touches("keygate secret get dev/A", printing: "new-value\r") == 1)
    #expect(try shell.touches("keygate secret get dev/B", printing: "beta") == 0)
  }

  @Test func aChangeThatTheAgentWasNotToldOfEndsIt() throws {
    try desk.shell("printf new-value | XDG_RUNTIME_DIR= keygate secret set dev/A").ends(0)
    #expect(try shell.touches("keygate secret get dev/A", printing: "new-value") == 1)
  }

  @Test(arguments: [
    "keygate lock", "XDG_RUNTIME_DIR= keygate lock", "rm -r run/keygate", "unplug", "lockout",
    "close",
  ])
  func theAgentForgetsAndExitsUnasked(after event: String) throws {
    let agent = desk.agent
    switch event {
    case "unplug": key.unplug()
    case "close": try shell.child.type("exit\n")
    case "lockout":
      key.configuration.touch = .decline
      for _ in 1...3 { try desk.run("unlock").ends(1) }
    default: try desk.shell(event).ends(0)
    }
    try desk.awaitEnd(of: agent)
  }

  @Test func itEndsAtItsTime() throws {
    try shell.touches("keygate lock && keygate unlock --for 3s --secret devops")
    try desk.awaitEnd(of: desk.agent)
    #expect(try shell.touches("keygate secret get devops") == 1)
  }

  @Test(arguments: [SIGKILL, SIGSTOP])
  func ifTheAgentDiesOrHangsTheKeyIsAskedAgain(signal: Int32) throws {
    let agent = try #require(desk.agent)
    defer { if signal == SIGSTOP { kill(agent, SIGKILL) } }
    kill(agent, signal)
    #expect(try shell.touches("keygate secret get dev/A", printing: "alpha") == 1)
  }

  @Test func anotherHomeGetsNothingOfIt() throws {
    try shell.child.type("XDG_DATA_HOME=$HOME/other keygate secret get dev/A 2>/dev/tty\n").awaits(
      "no vault yet")
  }

  @Test func badRequestsSayWhatIsWrong() throws {
    key.clearRecord()
    try desk.run("unlock", "--secret", "devops").ends(2, "--for")
    try desk.run("unlock", "--for", "0", "--secret", "devops").ends(2, "1s")
    try desk.run("unlock", "--for", "1h", "--secret-prefix", "dev/*").ends(2, "cannot be")
    #expect(key.touchCount == 0)
    try desk.run("unlock", "--for", "1h", "--secret", "prod/X").ends(1, "No secret is named")
  }
}
