import Glibc
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// Which socket the server's sudo asks through.
@Suite(.timeLimited, .needsDesk, .needsRoot, .needsPAMModule, .needs("ssh", "mmdebstrap"))
struct ForwardedSocketTests {
  let desk: Desk
  let key: VirtualKey
  let server: Server

  init() throws {
    desk = try Desk()
    key = try desk.plug { $0.pin = "4711" }
    server = try Server.enrolling(key, pin: "4711", from: desk)
  }

  @Test func aDeadSocketGivesWayToTheLoginsOwnThoughAnotherIsNewer() throws {
    let sudo = "SSH_AUTH_SOCK=/tmp/gone sudo true </dev/null"
    let older = try server.start("echo ready >&2; until [ -e go ]; do sleep 0.05; done; \(sudo)")
    try older.awaits("ready")
    let newer = try server.start("touch go; sleep 600")
    try older.wait().ends(0, "Claimed command: sudo true")
    #expect(!newer.err.contains("Claimed command"))
  }

  @Test(arguments: ["ssh-agent", "ssh-agent -D & sleep 0.5", "eval $(ssh-agent)"])
  func inAPaneALocalAgentIsNotTakenForALogin(agent: String) throws {
    let pane = "\(agent); sudo true </dev/null; echo $? >status"
    try server.run(
      "tmux new -d \(pane.shellQuoted); until [ -s status ]; do sleep 0.05; done; exit $(cat status)"
    ).ends(0)
    #expect(key.touchCount == 1)
  }

  /// The server's own Dropbear is too new to listen as root, so this machine's is used.
  @Test(.needs("dropbear", "dropbearconvert")) func aServerThatListensAsRootServes() throws {
    let folder = server.path("/opt/dropbear")
    try desk.shell(
      """
      set -e; mkdir \(folder); programs="$(command -v dropbear) $(command -v dropbearconvert)"
      cp $programs $(ldd $programs | grep -o '/[^ ]*lib\\(tom\\|gmp\\)[^ ]*' | sort -u) \(folder)
      """
    ).ends(0)
    try server.console(
      """
      set -e; export LD_LIBRARY_PATH=/opt/dropbear; cd /opt/dropbear
      install -D -m 644 /etc/ssh/authorized_keys /home/alice/.ssh/authorized_keys
      ./dropbearconvert openssh dropbear /etc/ssh/ssh_host_ed25519_key key
      kill $(cat /run/sshd.pid); while [ -e /run/sshd.pid ]; do sleep 0.01; done
      ./dropbear -r $PWD/key -p 127.0.0.1:\(server.port) -P /run/dropbear.pid
      until [ -s /run/dropbear.pid ]; do sleep 0.01; done
      """
    ).ends(0)
    try server.run("echo $SSH_AUTH_SOCK; sudo true </dev/null").ends(0, "/tmp/dropbear-")
    try server.run("SSH_AUTH_SOCK=/tmp/gone sudo true </dev/null").ends(0)
    #expect(key.touchCount == 2)
  }

  @Test func noOtherSocketOfRootsServesEvenIfTheUserOwnsItsFile() throws {
    try server.startRuleService()
    try server.console("chown alice /run/keygate/rules.socket").ends(0)
    let variables = "env -u SSH_CONNECTION SSH_AUTH_SOCK=/run/keygate/rules.socket"
    try server.run("\(variables) sudo -S true </dev/null").ends(1, "No security key is forwarded")
  }
}
