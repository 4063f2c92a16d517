import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// A sandbox that cannot start refuses everything, and is found before it shuts anyone out.
@Suite(.timeLimited, .needsDesk, .needsPAMModule, .needs("pamtester", "nsenter", "perl", "age"))
struct BrokenSandboxTests {
  @Test(arguments: ["/^keygate-sandbox:/d", "s/61099:61099/0:0/"])
  func withNoAccountOfItsOwnNoChildRunsAndPAMIsNotEdited(edit: String) throws {
    let machine = try PamMachine()
    try machine.write([
      "sudo": "auth required pam_unix.so nodelay",
      "optional": "auth required pam_keygate.so policy=touch nouserok",
    ])
    try machine.run("keygate enroll && keygate doctor").ends(
      0, "keygated asks keys from a child with no rights")

    // The file is a mount, so it is written in place.
    try machine.run("sed '\(edit)' /etc/passwd >/run/edited && cat /run/edited >/etc/passwd")
      .ends(0)
    machine.key.clearRecord()
    let complaint = "has no account named keygate-sandbox"
    try machine.authenticate("optional").ends(1, complaint)
    #expect(machine.key.touchCount == 0)
    try machine.run("keygate doctor").ends(1, complaint)
    try machine.enable("sudo --passwordless").ends(1, complaint)
    try machine.run("grep -c keygate /etc/pam.d/sudo").ends(1, "0")
  }

  @Test func theDoctorTriesEachChildOfTheRuleService() throws {
    let machine = try RuleMachine()
    try machine.allow("say", script: "echo ran")
    #expect(try machine.run("keygate doctor").out.contains("children works, with no rights"))

    try machine.asRoot(
      "mount --bind /run/programs/keygate-hostile-child /run/programs/keygate-sandbox")
    for role in ["asker", "reader", "matcher", "opener", "masker"] {
      try machine.asRoot("echo \(role) crash >/run/hostile")
      try machine.run("keygate doctor").ends(1, "KeyGate's sandbox broke off")
    }
  }

  @Test func theDoctorNamesAChildThatHangs() throws {
    let machine = try PamMachine(isHostile: true)
    try machine.write(["sudo": "auth required pam_keygate.so policy=touch"])
    try machine.run("keygate enroll && echo asker stay-silent >/run/hostile").ends(0)
    try machine.run("keygate doctor").ends(1, "KeyGate's sandbox took too long")
  }

  /// With no account for it, each try to start a child shows in the reply.
  @Test func aConnectionThatSaysNothingStartsNoChild() throws {
    let machine = try RuleMachine()
    try machine.allow("say", script: "echo ran")
    try machine.asRoot("sed -i /^keygate-sandbox:/d /etc/passwd")
    let complaint = "has no account named keygate-sandbox"
    try machine.run("keygate run say").ends(125, complaint)

    let connect = """
      $s = IO::Socket::UNIX->new('/run/keygate/rules.socket') or die;
      shutdown $s, 1; read $s, $head, 8; print <$s>
      """
    let reply = try machine.run("perl -MIO::Socket::UNIX -e \(connect.shellQuoted)")
    #expect(!reply.ends(0, "failed").out.contains(complaint))
  }

  @Test func nobodyButAServiceRunsTheProgram() throws {
    let machine = try RuleMachine()
    try machine.run("keygate-sandbox asker").ends(2, "only KeyGate's services run it")
  }
}
