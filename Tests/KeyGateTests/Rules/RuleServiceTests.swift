import Glibc
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk, .needsRoot, .needs("age")) struct RuleServiceTests {
  let machine: RuleMachine
  var key: VirtualKey { machine.key }

  init() throws {
    machine = try RuleMachine()
    try machine.allow("say", script: "echo ran")
    try machine.run("keygate run --list").ends(0, "say")
  }

  /// The memory that is the service's own, in kB, and its descriptors.
  private func usage() throws -> [Int] {
    try machine.awaitRest()
    let id = machine.service.id
    let memory = try machine.asRoot("awk '/^RssAnon/ { print $2 }' /proc/\(id)/status").out.trimmed
    return [try #require(Int(memory)), namesInFolder("/proc/\(id)/fd").count]
  }

  /// `make stress` makes it 1,000 runs.
  @Test func manyRunsLeaveTheServiceAsItWas() throws {
    let rounds = getenv("KEYGATE_STRESS") == nil ? 1 : 50
    let twenty = "for n in $(seq 20); do keygate run say || exit; keygate run say wrong; done; true"
    try machine.run(twenty).ends(0)
    let before = try usage()
    for _ in 0..<rounds { try machine.run(twenty).ends(0) }
    let after = try usage()
    print(
      "The rule service's kB and descriptors: \(before), and \(after) after \(rounds * 20) runs.")
    // A second thread's stack may stay cached. The smallest leak, over 2,000 calls, would be 62 kB.
    #expect(after[0] <= before[0] + 48 && after[1] == before[1])
    #expect(key.touchCount == 20 + rounds * 20)
  }

  @Test(.needs("perl")) func junkOnTheSocketGetsNowhere() throws {
    for junk in ["''", "'x' x 9", "\"\\xff\" x 200000", "\"\\0\" x 64"] {
      let send = """
        $SIG{PIPE} = 'IGNORE'; $s = IO::Socket::UNIX->new('/run/keygate/rules.socket') or die;
        print $s \(junk); shutdown $s, 1; print <$s>
        """
      let reply = try machine.run("perl -MIO::Socket::UNIX -e \(send.shellQuoted)").ends(0)
      #expect(!reply.out.contains("approved"))
    }
    #expect(key.record.requests.isEmpty)
    try machine.run("keygate run say").ends(0, "ran")
  }

  @Test func itListensOnlyWhileARuleExists() throws {
    let isListening = { access(machine.path("/run/keygate/rules.socket"), F_OK) == 0 }
    try machine.run("keygate run say").ends(0, "ran")
    try machine.asRoot("cp /etc/keygate/rules/say /run/say && touch /etc/keygate/rules/.say.swp")
    try machine.run("keygate run --list").ends(0, "say")
    try machine.asRoot("mkdir /etc/old && sleep 0.1 && mv /etc/keygate/rules/say /etc/old/")
    try eventually("the socket's removal") { !isListening() }
    try machine.run("keygate run say").ends(125, "This machine has no rules yet")
    try machine.run("keygate run --list").ends(0)

    try machine.asRoot("rm -r /etc/keygate/rules && mkdir /etc/keygate/rules")
    #expect(!isListening())
    try machine.asRoot("cp /run/say /etc/keygate/rules/")
    try machine.run("keygate run say").ends(0, "ran")
  }

  /// So an upgrade in place applies without a restart, and ends no command that is running.
  @Test func eachCallIsServedByTheProgramThatIsInstalledThen() throws {
    let newer = "#!/bin/sh\ntouch /run/upgraded\nexec /run/bin/keygate-rulesd \"$@\"\n"
    try machine.asRoot("cd /run/programs && cp keygate keygate-rulesd keygate-sandbox /run/bin/")
    try machine.asRoot("cat >/run/newer && chmod 755 /run/newer", input: newer)
    try machine.asRoot("mount --bind /run/newer /run/programs/keygate-rulesd")
    try machine.run("keygate run say && test -e /run/upgraded").ends(0, "ran")
  }

  /// A newer Go runtime, and Rust's, make other system calls than Debian 12's age does.
  @Test(.needsConda, arguments: ["age", "rage"])
  func otherBuildsOfAgeGetThroughTheFilter(program: String) throws {
    for suffix in ["", "-keygen"] {
      try machine.asRoot(
        "mount --bind \(Desk.condaPrograms)/\(program)\(suffix) /usr/bin/age\(suffix)")
    }
    try machine.allow("check", script: "test $TOKEN = \(RuleMachine.token) && echo same")
    try machine.run("keygate run check").ends(0, "same")
    #expect(try machine.run("keygate doctor").out.contains("children works"))
  }

  @Test func itRefusesToStartTwiceOrWithoutRoot() throws {
    try machine.run("/run/programs/keygate-rulesd", as: "root").ends(1, "already listens")
    try machine.run("keygate-rulesd").ends(1, "needs root")
  }
}
