import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// Runs the examples of docs/guides/servers.md, as they stand there.
@Suite(.timeLimited, .needsDesk, .needsRoot, .needsPAMModule, .needs("ssh", "mmdebstrap"))
struct ServerGuideTests {
  let desk: Desk
  let key: VirtualKey
  let server: Server

  init() throws {
    desk = try Desk()
    key = try desk.plug { $0.pin = "4711" }
    server = try Server("db1", reachedFrom: desk)
    try desk.answerPIN("4711")
    for name in ["ssh", "scp"] {
      try desk.home.script(name, "exec /usr/bin/\(name) -F ~/ssh_config \"$@\"")
    }
    try server.console(
      "echo 'alice ALL = NOPASSWD: /usr/bin/keygate' >/etc/sudoers.d/tests; ln -s /usr/bin/echo /usr/local/bin/systemctl"
    ).ends(0)
  }

  private func example(_ text: String) throws -> String {
    "set -e\n" + (try recipe(in: "servers", containing: text))
  }

  @Test func aServerIsSetUpAndUsedAndItsKeyGoesToAnother() throws {
    try server.run(example("enroll --system")).ends(0)
    let session = try recipe(in: "servers", containing: "keygate ssh db1", language: "console")
    let typed = session.matches(of: /\$ (.*)/).map { String($0.1) }
    try desk.launch(["sh", "-c", typed[0]], input: Array(typed[1].utf8)).wait().ends(
      0, "restart postgresql\n", "Claimed command")

    let line = try server.run(example("list --system") + "cat alice.pub").ends(0).out
    try Server("db2", reachedFrom: desk).console(
      "cat >alice.pub; " + example("import-ssh alice.pub"), input: line
    )
    .ends(0, "Imported")
  }

  @Test func aLaptopWithNoKeyGateIsSetUp() throws {
    desk.environment["SSH_ASKPASS"] = desk.home["bin/askpass"]
    desk.environment["SSH_ASKPASS_REQUIRE"] = "force"
    // Debian's agent is setgid, and so would not load umockdev.
    try desk.shell("mkdir .ssh; cp /usr/bin/ssh-agent bin/").ends(0)
    try desk.home.write("laptop", example("ssh-keygen"))
    let onServer = try example("import-ssh sudo_sk.pub") + "sudo id\n"
    try desk.launch([desk.home["bin/ssh-agent"], "sh", "laptop"], input: Array(onServer.utf8))
      .wait().ends(0, "uid=0")
  }
}
