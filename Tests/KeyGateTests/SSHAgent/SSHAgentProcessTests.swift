import Glibc
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import KeyGateWire
import Testing

@Suite(.timeLimited, .needsDesk, .needs("ssh"))
struct SSHAgentProcessTests {
  private static let socket = "run/keygate/ssh-agent.socket"

  private func process(_ ssh: SSHDesk) throws -> pid_t {
    try Channel(toAnyUser: .unixSocket(at: ssh.home[Self.socket], connect), limits: .narrow).peer
  }

  @Test(.needs("zsh", "fish"), arguments: ["sh", "bash", "zsh", "fish"])
  func everyShellGetsTheFixedPath(shell: String) throws {
    let ssh = try SSHDesk(enrolled: false)
    let script = #"eval "$(keygate ssh-agent)"; printenv SSH_AUTH_SOCK"#
    #expect(
      try ssh.desk.launch([shell, "-c", script]).wait().ends(0).out == ssh.home[Self.socket] + "\n")
  }

  @Test func manyStartsAtOnceLeaveOneAgentThatHoldsNoTerminalOrPipe() throws {
    let ssh = try SSHDesk(enrolled: false)
    try ssh.onTerminal(
      "for n in $(seq 12); do { keygate ssh-agent 7>&1 && ssh-add -l; } | cat & done; wait"
    )
    .wait().ends(0)
    let agent = try process(ssh)
    #expect(ProcessStatus(of: agent)?.terminal == 0)
    try ssh.shell("keygate ssh-agent --stop").ends(0, "has ended")
    try ssh.desk.awaitEnd(of: agent)
    try ssh.shell("keygate ssh-agent --stop").ends(0, "was not running")
    try ssh.shell("keygate ssh-agent --serve").ends(2, "eval")
  }

  @Test func itEndsAtLogout() throws {
    let ssh = try SSHDesk.ready()
    let agent = try process(ssh)
    try ssh.require("rm -r run/keygate")
    try ssh.desk.awaitEnd(of: agent)
  }

  @Test func aConstraintOutlastsAKill() throws {
    let ssh = try SSHDesk.ready()
    try ssh.require("ssh-add -c .ssh/id")
    kill(try process(ssh), SIGKILL)
    try eventually("its end") { (try? process(ssh)) == nil }
    try ssh.startAgent()
    try ssh.shell("ssh-add -l").ends(1, "no identities")
  }

  @Test func anUpgradeKeepsTheSocketTheAddedKeysAndOpenConnections() throws {
    let ssh = try SSHDesk()
    try ssh.makeKey("away")
    try ssh.require("mkdir own && cp \(Desk.keygate) own/ && ln -sf ../own/keygate bin/")
    try ssh.startAgent()
    try ssh.require("ssh-add away && rm away")
    let agent = try process(ssh)
    let early = try RawAgentClient(ssh)
    #expect(try early.ask(.listKeys, []) == .keys)
    // Between the two, an upgrade has no program in place.
    for step in ["rm own/keygate", "install \(Desk.keygate) own/"] {
      try ssh.shell("\(step); " + SSHDesk.signing(with: "away")).ends(0, "keygate:")
    }
    #expect(try process(ssh) == agent && early.ask(.listKeys, []) == .keys)
    if geteuid() == 0 { try ssh.shell("test /proc/\(agent)/exe -ef own/keygate").ends(0) }
  }

  @Test func eachShellKeepsTheAgentThatItHad() throws {
    let ssh = try SSHDesk(enrolled: false)
    for name in ["first", "second"] {
      try ssh.startStockAgent(at: name)
      try ssh.require(
        "ssh-keygen -q -t ed25519 -N '' -C \(name) -f \(name).key; ssh-add \(name).key")
    }
    let script = """
      export SSH_AUTH_SOCK=$HOME/first; eval "$(keygate ssh-agent)"
      SSH_AUTH_SOCK=$HOME/second keygate ssh-agent >/dev/null
      env -u KEYGATE_ORDINARY_AGENT ssh-add -l
      SSH_AUTH_SOCK=$HOME/second keygate ssh-agent >output
      ssh-add -l
      """
    #expect(try ssh.shell(script).ends(0).out.ranges(of: "first").count == 2)
  }

  @Test func stoppingItEndsItsConnections() throws {
    let ssh = try SSHDesk.ready()
    let client = try RawAgentClient(ssh)
    #expect(try client.ask(.listKeys, []) == .keys)
    ssh.key.configuration.touch = .manual
    let waiting = try ssh.desk.launch(["sh", "-c", SSHDesk.signing()])
    try ssh.key.awaitBlink()
    try ssh.require("keygate ssh-agent --stop")
    try ssh.key.awaitCancel()
    try waiting.wait().ends(255)
    #expect(throws: SystemError.self) { try client.ask(.listKeys, []) }
  }

  @Test func aLinkToItsOwnSocketIsNotTakenForAnotherAgent() throws {
    let ssh = try SSHDesk.ready()
    try ssh.shell(
      #"ln -s "$SSH_AUTH_SOCK" link; export SSH_AUTH_SOCK=$HOME/link; keygate ssh-agent; ssh-add -l"#
    )
    .ends(0, "~/.ssh/id")
  }

  @Test func withNoRuntimeFolderItSaysSo() throws {
    let ssh = try SSHDesk(enrolled: false)
    #expect(
      try ssh.shell("XDG_RUNTIME_DIR=/tmp keygate ssh-agent").ends(2, "runtime folder").out.isEmpty)
    try ssh.shell(
      "export XDG_RUNTIME_DIR=$HOME/$(printf %090d 0); mkdir -m 700 $XDG_RUNTIME_DIR; keygate ssh-agent"
    )
    .ends(2, "too long a path")
  }

  @Test(.needsRoot, .needsConda, .needs("age"), arguments: SSHDesk.Build.allCases)
  func theLinesThatSetupAddsStartItOnDemand(build: SSHDesk.Build) throws {
    let ssh = try SSHDesk(build)
    try ssh.makeKey()
    try ssh.startServer("db1")
    try ssh.require(
      "truncate -s -1 .ssh/config && mv .ssh/config dotfile && ln -s ../dotfile .ssh/config")
    let before = try ssh.home.read("dotfile")
    func setUp() throws -> Child {
      let setup = try ssh.desk.onTerminal("setup", columns: 200)
      while !setup.screen.contains("SSH and git") {
        let asked = setup.screen
        if asked.hasSuffix("] ") || asked.hasSuffix(": ") { try setup.type("n\n") }
        try eventually("more of: \(asked)") { setup.screen != asked }
      }
      return setup
    }
    try setUp().answer(["Add them to": ""]).awaits("eval")
    try setUp().awaits("ssh asks through KeyGate already")
    #expect(try ssh.home.read("dotfile").hasPrefix(before + "\n#") && !ssh.home.has(Self.socket))

    try ssh.shell("ssh db1 true").ends(0, "keygate: Log in to \(ssh.name("db1"))")
    kill(try process(ssh), SIGKILL)
    try eventually("its end") { (try? process(ssh)) == nil }
    try ssh.shell("ssh db1 true").ends(0, "keygate: Log in")

    // Each ssh reaches the ordinary agent that it was started with, and no other.
    try ssh.makeKey("soft", "-t ed25519")
    try ssh.startStockAgent(at: "first")
    try ssh.require("ssh-add soft")
    try ssh.startStockAgent(at: "second")
    try ssh.desk.shell("SSH_AUTH_SOCK=$HOME/first ssh db1 true", touches: 0, of: ssh.key)
    try ssh.desk.shell("unset SSH_AUTH_SOCK; ssh db1 true", touches: 1, of: ssh.key)

    try ssh.require("rm bin/keygate")
    #expect(try !ssh.shell("ssh -i .ssh/id db1 true").ends(0).err.contains("keygate"))
  }
}
