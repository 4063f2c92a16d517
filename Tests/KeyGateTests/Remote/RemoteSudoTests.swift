import Glibc
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk, .needsRoot, .needsPAMModule, .needs("ssh", "mmdebstrap"))
struct RemoteSudoTests {
  let desk: Desk
  let key: VirtualKey
  let server: Server

  init() throws {
    desk = try Desk()
    key = try desk.plug { $0.pin = "4711" }
    server = try Server.enrolling(key, pin: "4711", from: desk)
  }

  @Test(arguments: ["sudo id -u", "sudo -i id -u", "sudo-rs id -u", "sudo-rs -i id -u"])
  func oneTouchOnTheLaptopPassesAndShowsTheHostAndTheCommand(command: String) throws {
    let outcome = try server.start(command, onTerminal: true).wait()
    outcome.ends(
      0, "Approve a request from db1, which claims \"sudo", "for \"alice\"",
      "Claimed command: \(command)\r", "0\r\n")
    #expect(key.touchCount == 1)
  }

  @Test func bothEndsLogTheSignedApproval() throws {
    try server.run("sudo true").ends(0)
    let logs = [
      try desk.run("log", "--verify", "--json"),
      try server.console("keygate log --system --user alice --verify --json"),
    ]
    for log in logs {
      let entry = try log.ends(0).json.entries?.last
      #expect(entry?.verdict == "verified" && entry?.command == "sudo true")
    }
    let edit = "sed -i 's/\"account\":\"alice\"/\"account\":\"bob\"/'"
    try desk.shell("\(edit) \(Home.log); keygate log --verify").ends(1)
    try server.console(
      "\(edit) /var/lib/keygate/*.log.jsonl; keygate log --system --user alice --verify"
    ).ends(1)
  }

  @Test func aLostKeysServersAreNamedAndTheServerCanTakeItOut() throws {
    try server.run("sudo true").ends(0)
    try desk.run("enroll", "--name", "laptop").ends(0)
    try desk.run("list", "--everywhere").ends(0, "Servers:   db1")
    try desk.plug()
    try desk.run("enroll", "--everywhere").ends(0, "--remote` on: db1.")
    key.unplug()
    try desk.run("lost", "--yes").ends(0, "`sudo keygate lost --system` on each: db1.")
    try server.start("sudo keygate lost --system", onTerminal: true).answer([
      "password for": "correct-horse", "Is it lost?": "y", "takes out every key": "yes",
    ]).wait().ends(0, #"Took "blue" out of sudo"#)
    key.replug()
    try server.run("sudo true").ends(1)
  }

  @Test func asASecondFactorItNeedsThePasswordAndTheKey() throws {
    try server.run("sudo keygate pam enable sudo --remote").ends(0, "the console included")
    key.clearRecord()
    let command = "\(Server.sudoWithPassword) id -u"
    try server.run(command).ends(0, "0\n")
    #expect(key.touchCount == 1)
    try server.run("echo wrong | sudo -S true").ends(1)
    try server.run("unset SSH_AUTH_SOCK; \(command)").ends(1, "No security key is forwarded")
    try server.run(command, "-l", "bob").ends(0, "0\n")
  }

  @Test func leavingRemoteOutDoesNotExcuseThoseWithOnlyARemoteKey() throws {
    try server.run("sudo keygate pam enable sudo --remote").ends(0)
    // Any credential will do for root's key at the machine, since nothing gets as far as using it.
    try server.console(
      "sed 's/\"alice\"/\"root\"/; s/\"keys\"/\"none\"/; s/\"remote\"/\"keys\"/' /var/lib/keygate/1000.keys.json >/var/lib/keygate/0.keys.json"
    ).ends(0)
    try server.console("keygate pam enable sudo").ends(1, "\"alice\" would pass", "Add --remote")
    try server.console("rm /var/lib/keygate/1000.*").ends(0)
    try server.run("\(Server.sudoWithPassword) true").ends(1, "must use a security key")
  }

  @Test func withNoSocketADeadOneOrASilentOneThePasswordFollows() throws {
    let command = "\(Server.sudoWithPassword) id -u"
    try server.console("echo timeout = 1 >/etc/keygate/config")
    try server.run("unset SSH_AUTH_SOCK; \(command)").ends(0, "`keygate ssh`", "0\n")
    try server.run("rm $SSH_AUTH_SOCK; \(command)").ends(
      0, "No security key is forwarded", "allows agent forwarding")
    try server.run("hostile between silent \"\(command)\"").ends(0, "No answer came")
    try server.run("hostile between junk \"\(command)\"").ends(0, "could not be understood")
    key.unplug()
    try server.run(command).ends(0, "No security key is attached to your computer")
    try server.console("keygate pam status").ends(
      0, "1 remote key. 3 attempts left", "over SSH too")
  }

  @Test func withoutTheOptionNothingChanges() throws {
    try server.console("sed -i 's/ remote / /' /etc/pam.d/sudo")
    try server.run("sudo true </dev/null").ends(1, "password")
    #expect(key.record.requests.isEmpty)
  }

  @Test func aTrialThatFailsChangesNothing() throws {
    try server.console("keygate pam disable sudo").ends(0)
    key.configuration.touch = .decline
    let enable = "\(Server.sudoWithPassword) keygate pam enable"
    try server.run("\(enable) sudo --remote").ends(1, "nothing was changed", "declined")
    try server.console("cp /etc/pam.d/su /etc/pam.d/swaylock")
    try server.run("\(enable) swaylock --remote").ends(1, "Leave --remote out")
    try server.run("\(enable) sudo --remote", "-l", "bob").ends(5, "has no remote key")
    try server.console("grep -r keygate /etc/pam.d").ends(1)
  }

  @Test func threeRefusalsLockTheServerAndNotTheLaptop() throws {
    key.configuration.touch = .decline
    for _ in 0..<3 { try server.run("sudo true </dev/null").ends(1, "declined") }
    key.configuration.touch = .now
    try server.run("sudo true </dev/null").ends(1, "Locked for")
    #expect(try desk.attemptsLeft == 3)
  }

  @Test func aCounterThatGoesBackIsRefused() throws {
    try server.console(
      #"sed -i 's/"counter" : .*,/"counter" : 99999,/' /var/lib/keygate/*.state.json"#)
    try server.run("sudo true </dev/null").ends(1, "counter")
  }

  @Test func aConnectionThatDropsMidTouchStopsTheKeyAndRunsNothing() throws {
    key.configuration.touch = .manual
    let login = try server.start("sudo touch /ran")
    try key.awaitBlink()
    try server.console("pkill -KILL --uid alice sshd").ends(0)
    try key.awaitCancel()
    try login.wait().ends(255)
    try eventually("the end of sudo") {
      try server.console("pgrep --exact sudo --runstates S,R").status == 1
    }
    try server.console("test -e /ran").ends(1)
    try server.console("keygate pam status").ends(0, "3 attempts left")
  }

  @Test func ctrlCAtTheCueGoesOnToThePassword() throws {
    key.configuration.touch = .manual
    let login = try server.start("sudo id -u", onTerminal: true)
    try key.awaitBlink()
    try login.type("\u{3}").awaits("password for alice")
    try key.awaitCancel()
    try login.type("correct-horse\r").wait().ends(0)
  }

  @Test func aPaneOfTmuxReachesTheLatestLogin() throws {
    let first = try server.start("tmux new -d bash; echo ready >&2; sleep 600").awaits("ready")
    let sudo = { (file: String) in
      "tmux send-keys 'sudo touch /\(file)' Enter; until [ -e /\(file) ]; do sleep 0.05; done"
    }
    // Stopped, it is like a laptop that went to sleep: its socket still takes connections.
    kill(-first.id, SIGSTOP)
    try server.run(sudo("while-hung")).ends(0, "Claimed command: sudo touch /while-hung")
    kill(-first.id, SIGKILL)
    try server.run(sudo("after-its-end")).ends(0)
    #expect(key.touchCount == 2)
  }

  @Test func soDoesOneThatPlainSSHBegan() throws {
    try desk.shell("ssh -F ssh_config db1 tmux new -d bash").ends(0)
    try server.run("tmux send-keys 'sudo touch /ran' Enter; until [ -e /ran ]; do sleep 0.05; done")
      .ends(0)
  }

  @Test func aRuleRunsOnTheServer() throws {
    let rule = "callers = alice\naccount = bob\nrun = /usr/bin/id -un\n"
    try server.console("cat >/etc/keygate/rules/who", input: rule)
    try server.console("cat >/etc/keygate/rules/token", input: rule + "secret A = a")
    try server.run("keygate run who").ends(
      0, "claims \"rule who as bob\"", "Claimed command: /usr/bin/id -un", "bob\n")
    try server.run("unset SSH_AUTH_SOCK; keygate run who").ends(125, "No security key is forwarded")
    try server.run("keygate run token").ends(125, "cannot open a vault")
    #expect(key.touchCount == 1)
  }

  @Test func oneEnrolmentServesAFleet() throws {
    let other = try Server("db2", reachedFrom: desk)
    let line = try server.console("keygate list --system --user alice --remote").ends(0).out
    let adding = "keygate import-ssh - --system --user alice"
    try other.console(adding, input: line).ends(0, "Imported \"blue\"")
    try other.console(adding, input: line).ends(0, "Enrolled already")
    try other.run(
      "\(Server.sudoWithPassword) keygate pam enable sudo --remote --passwordless --policy touch"
    ).ends(0)
    for host in [other, server, other] { try host.run("sudo true").ends(0, "from \(host.name),") }
  }

  @Test func rootManagesARemoteKeyWithNoTouch() throws {
    try desk.answerPIN("4711")
    try server.run("sudo keygate enroll --system --remote").ends(1, "already enrolled")
    key.clearRecord()
    let store = "--system --user alice"
    try server.console(
      "keygate rename blue green \(store); keygate list \(store); keygate doctor \(store)"
    )
    .ends(0, "green", "through SSH")
    try server.console("keygate remove green \(store) && keygate log \(store) --verify").ends(0)
    try server.run("sudo true </dev/null").ends(1)
    #expect(key.touchCount == 0)
  }

  @Test func aHostKeyInAnUnusualPlaceOrWithACertificateServes() throws {
    try server.console(
      """
      set -e; cd /etc/ssh; ssh-keygen -q -t ed25519 -N '' -f authority
      for type in ecdsa rsa; do
        ssh-keygen -q -t $type -N '' -f other_$type; ssh-keygen -q -s authority -h -I db1 other_$type.pub
        printf 'HostKey %s\\nHostCertificate %s-cert.pub\\n' $PWD/other_$type $PWD/other_$type >>sshd_config
      done
      rm /run/sshd.pid; pkill -HUP --oldest sshd; until [ -s /run/sshd.pid ]; do sleep 0.01; done
      """
    ).ends(0)
    let authority = try server.console("cat /etc/ssh/authority.pub").out
    try desk.home.write("known_hosts", "@cert-authority * \(authority)")
    for (type, algorithm) in [("ecdsa", "ecdsa-sha2-nistp256"), ("rsa", "rsa-sha2-512")] {
      let choice = "-oHostKeyAlgorithms=\(algorithm)-cert-v01@openssh.com"
      try server.run("sudo true </dev/null", choice).ends(1, "/etc/keygate/host-keys")
      try server.console("ssh-keygen -lf /etc/ssh/other_\(type).pub >>/etc/keygate/host-keys")
      try server.run("sudo true", choice).ends(0)
    }
  }

  /// `make stress` makes it 1,000.
  @Test func manyApprovalsLeaveNoDescriptorOrProcessBehindOnEitherEnd() throws {
    let rounds = getenv("KEYGATE_STRESS") == nil ? 1 : 50
    let login = try server.start(
      "mkfifo go; echo ready >&2; while read -r _ <go; do for n in $(seq 20); do sudo true || exit; done; echo passed >&2; done"
    ).awaits("ready")
    func usage() throws -> [Int] {
      try server.console("echo >/home/alice/go")
      try login.awaits("passed")
      try eventually("the end of the workers") {
        try desk.shell("pgrep --count --parent \(login.id)").out == "1\n"
      }
      let service = "/proc/$(pgrep --exact keygated)"
      try eventually("the service's rest") {
        try server.console("ls \(service)/task | wc -l").out == "1\n"
      }
      return [
        namesInFolder("/proc/\(login.id)/fd").count,
        try server.console("ls \(service)/fd").out.count { $0 == "\n" },
      ]
    }
    let before = try usage()
    for _ in 0..<rounds { #expect(try usage() == before) }
    #expect(key.touchCount == 20 + rounds * 20)
  }

  @Test func theTrialServesAnotherAccountsKeyToo() throws {
    try server.console(
      "keygate list --system --user alice --remote | keygate import-ssh - --system --user root"
    ).ends(0)
    try server.run("sudo keygate pam enable su --remote --user root --passwordless --policy touch")
      .ends(0)
    try server.run("su -c 'id -u'").ends(0, "0\n")
  }
}
