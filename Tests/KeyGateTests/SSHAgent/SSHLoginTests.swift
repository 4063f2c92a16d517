import Glibc
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk, .needsRoot, .needsConda, .needs("ssh"))
struct SSHLoginTests {
  @Test(arguments: SSHDesk.Build.allCases, ["ecdsa-sk", "ed25519-sk"])
  func aLoginNamesTheUserAndAHostWhoseNameIsHashed(build: SSHDesk.Build, type: String) throws {
    let ssh = try SSHDesk.ready(build, key: "-t \(type)", servers: "db1")
    let words = "Log in to \(ssh.name("db1")) as \"alice\""
    // Each ECDSA signature has integers of other lengths.
    try ssh.desk.shell(
      "for n in 1 2 3 4; do ssh db1 echo in || exit; done", touches: 4, of: ssh.key
    )
    .ends(0, "keygate: \(words)", "Touch your security key.", "Asked by: ssh")
    #expect(try ssh.home.read(".ssh/known_hosts").hasPrefix("|1|"))
    #expect(try ssh.signed == Array(repeating: words, count: 4))
  }

  /// Without that extension, only the host's signature in the binding ties the login to it.
  @Test(arguments: ["ed25519", "rsa", "ecdsa", "ecdsa -b 384", "ecdsa -b 521"])
  func aLoginThatDoesNotHoldTheHostKeyIsNamedToo(hostKey: String) throws {
    let ssh = try SSHDesk.ready()
    try ssh.startServer("db1", hostKey: hostKey)
    try ssh.shell("ssh -o PubkeyAuthentication=unbound db1 true").ends(0, "to \(ssh.name("db1"))")
  }

  @Test func aHostThatIsNotKnownIsShownByItsFingerprint() throws {
    let ssh = try SSHDesk.ready(servers: "db1")
    try ssh.shell("ssh -o UserKnownHostsFile=/dev/null db1 true")
      .ends(0, "a host that KeyGate cannot name (\(ssh.fingerprint("db1/host")))")
  }

  @Test func aNameThatTheProgramMakesUpIsNotShownAlone() throws {
    let ssh = try SSHDesk.ready(servers: "db1")
    let port = try #require(ssh.ports["db1"])
    try ssh.shell("ssh -o HostName=127.0.0.1 -p \(port) github.com true")
      .ends(0, "Log in to github.com ([127.0.0.1]:\(port)) as")
    try ssh.shell("ssh -o HostKeyAlias=blue db1 true").ends(0, "Log in to db1 (blue) as")
  }

  @Test func aCertificateNamesAHostOnlyIfATrustedAuthoritySignedIt() throws {
    let ssh = try SSHDesk.ready()
    try ssh.require("ssh-keygen -q -t rsa -N '' -f ca")
    try ssh.startServer(
      "db1", options: ["HostCertificate=\(ssh.home["db1/host-cert.pub"])"],
      prepare: "ssh-keygen -q -s ../ca -I db1 -h -n db1.example host.pub")
    let login = "ssh -o HostKeyAlias=db1.example"
    try ssh.shell("\(login) -o UserKnownHostsFile=/dev/null db1 true").ends(0, "cannot name")
    try ssh.home.write(".ssh/known_hosts", "@cert-authority *.example " + ssh.home.read("ca.pub"))
    try ssh.shell("\(login) -o StrictHostKeyChecking=yes db1 true").ends(
      0, "to db1 (db1.example) as")
  }

  @Test(arguments: SSHDesk.Build.allCases) func eachHostOfAJumpIsNamed(build: SSHDesk.Build) throws
  {
    let ssh = try SSHDesk.ready(build, servers: "jump", "db1")
    try ssh.desk.shell("ssh -J jump db1 true", touches: 2, of: ssh.key)
    #expect(try ssh.signed == ["jump", "db1"].map { "Log in to \(ssh.name($0)) as \"alice\"" })
  }

  @Test func lookingTheHostUpRunsNoCommandOfTheConfigurationAgain() throws {
    let ssh = try SSHDesk.ready(servers: "db1")
    try ssh.require(#"echo 'Match exec "echo >>ran"' >>.ssh/config"#)
    try ssh.shell("ssh -v -E log db1 true").ends(0, ssh.name("db1"))
    #expect(try ssh.home.read("ran") == "\n")
    #expect(try ssh.home.read("log").ranges(of: "Reading configuration").count == 1)
  }

  @Test func thePINIsTypedOnTheTerminalAndCanBeCorrected() throws {
    let ssh = try SSHDesk.ready(key: "-t ed25519-sk -O verify-required", servers: "db1")
    let login = try ssh.onTerminal("ssh -J db1 db1 echo in")
    try login.awaits("Log in to").answer(["PIN for main": "0000"]).awaits("Wrong PIN")
      .answer(["PIN for main": SSHDesk.pin]).awaits("Log in to").answer([
        "PIN for main": SSHDesk.pin
      ])
    #expect(try !login.wait().ends(0, "in\r\n").screen.contains(": " + SSHDesk.pin) && login.echoes)
    #expect(try ssh.key.touchCount == 2 && ssh.pinsAsked == 0 && ssh.desk.attemptsLeft == 3)
  }

  @Test(arguments: ["\u{3}", "\u{1a}", "\u{1c}11\n"])
  func aControlKeyAtThePINEndsTheCommandAndSpendsNothing(typed: String) throws {
    let ssh = try SSHDesk.ready(key: "-t ed25519-sk -O verify-required", servers: "db1")
    let login = try ssh.onTerminal("exec ssh db1 true").awaits("PIN for main: ").type("47" + typed)
    try login.wait().ends(-SIGINT)
    #expect(try login.echoes && ssh.key.pinCount == 0 && ssh.desk.attemptsLeft == 3)
  }

  @Test(arguments: [
    ("cat | ssh db1 true", true), ("sleep 100 4<$(tty) | ssh db1 true", true),
    ("stty -icanon; ssh db1 true", true), ("yes | ssh db1 true", false),
  ])
  func noPINIsTypedWhereAnotherProgramReadsTheTerminal(script: String, isRead: Bool) throws {
    let ssh = try SSHDesk.ready(key: "-t ed25519-sk -O verify-required", servers: "db1")
    let login = try ssh.onTerminal(script)
    if !isRead { try login.answer(["PIN for main": SSHDesk.pin]) }
    try eventually("a signature: \(login.screen)") { ssh.key.touchCount == 1 }
    #expect(try login.screen.contains("PIN for") != isRead && ssh.pinsAsked == (isRead ? 1 : 0))
  }

  @Test func theKeyStopsBlinkingWhenSSHGoes() throws {
    let ssh = try SSHDesk.ready(servers: "db1")
    ssh.key.configuration.touch = .manual
    let login = try ssh.onTerminal("exec ssh db1 true")
    try ssh.key.awaitBlink()
    login.signal(SIGKILL)
    try ssh.key.awaitCancel()
    try eventually("its turn to end") { try ssh.desk.run("status").status == 0 }
    #expect(try ssh.desk.attemptsLeft == 3)
  }

  @Test func oneCommandWithTwoKeysCostsOneAttempt() throws {
    let ssh = try SSHDesk.ready(servers: "db1")
    try ssh.makeKey(".ssh/second")
    ssh.key.configuration.touch = .timeOut
    try ssh.onTerminal("ssh db1 true").wait()
      .ends(255, "not touched in time. 2 attempts left.", "hint: Try again", "earlier request")
    #expect(try ssh.desk.attemptsLeft == 2 && ssh.key.record.blinkTimes.count == 1)
  }

  @Test func missedTouchesInTheBackgroundPauseOnlyTheBackground() throws {
    let ssh = try SSHDesk.ready(servers: "db1")
    ssh.key.configuration.touch = .timeOut
    for _ in 0..<3 { try ssh.shell("ssh db1 true").ends(255, "not touched in time") }
    ssh.key.configuration.touch = .now
    try ssh.shell("ssh db1 true").ends(255, "only for programs with no terminal")
    try ssh.onTerminal("ssh db1 true").wait().ends(0)
    try ssh.shell("ssh db1 true").ends(0)
  }

  @Test func requestsTakeTurnsWithEachOtherAndWithKeyGatesOwn() throws {
    let ssh = try SSHDesk.ready(servers: "db1")
    ssh.key.configuration.touch = .manual
    let unlock = try ssh.desk.start("unlock")
    try ssh.key.awaitBlink()
    let logins = try (0..<3).map { _ in try ssh.onTerminal("ssh db1 true").awaits("waits its turn")
    }
    ssh.key.configuration.touch = .now
    ssh.key.touch()
    for child in [unlock] + logins { try child.wait().ends(0) }
    #expect(try ssh.signed.count == 3)
  }

  @Test func aRequestThatCanBeShownNowhereIsRefused() throws {
    let ssh = try SSHDesk.ready(servers: "db1")
    try ssh.shell("ssh db1 true 2>/dev/null").ends(255)
    #expect(ssh.key.record.blinkTimes.isEmpty)
    try ssh.desk.run("log").ends(0, "refused", "Log in to")
  }

  @Test func approveShowsItAndAsksFirst() throws {
    let ssh = try SSHDesk.ready(key: "-t ed25519-sk -O verify-required", servers: "db1")
    let approve = try ssh.desk.onTerminal("approve", columns: 200).awaits("Ctrl-C")
    let login = try ssh.desk.launch(["sh", "-c", "ssh db1 true 2>/dev/null"])
    try approve.awaits("Log in to \(ssh.name("db1"))").answer([
      "Allow": "y", "PIN for": SSHDesk.pin,
    ])
    try login.wait().ends(0)
  }

  @Test(arguments: ["", "-O verify-required"])
  func theSpareLogsInWhileTheMainKeyIsAway(options: String) throws {
    let ssh = try SSHDesk.ready(key: "-t ed25519-sk \(options)", servers: "db1")
    try ssh.shell("ssh db1 true").ends(0)
    let spare = try ssh.desk.enroll("spare") { $0.pin = SSHDesk.pin }
    ssh.key.unplug()
    try ssh.makeKey(".ssh/spare", "-t ed25519-sk \(options)")
    spare.clearRecord()
    try ssh.shell("ssh db1 true").ends(0, "\"~/.ssh/id\" is not on the attached security key")
    #expect(try spare.touchCount == 1 && ssh.pinsAsked == (options.isEmpty ? 0 : 1))
    #expect(try !ssh.shell("ssh db1 true").ends(0).err.contains("error"))
    #expect(try ssh.desk.attemptsLeft == 3)
  }

  @Test func aCertificateBesideItsKeyOrAddedLogsIn() throws {
    let ssh = try SSHDesk.ready(servers: "db1")
    try ssh.require(
      """
      ssh-keygen -q -t ed25519 -N '' -f ca && echo "cert-authority $(cat ca.pub)" >authorized_keys
      ssh-keygen -q -t ecdsa-sk -N '' -f other
      for key in .ssh/id other; do ssh-keygen -q -s ca -I me -n alice $key.pub; done
      """)
    try ssh.shell("ssh -i .ssh/id db1 true").ends(0, "Log in to")
    for key in [".ssh/id", "other"] {
      try ssh.shell("ssh-add -D && ssh-add \(key) && ssh db1 true").ends(
        0, "Certificate added", "Log in to")
    }
  }
}
