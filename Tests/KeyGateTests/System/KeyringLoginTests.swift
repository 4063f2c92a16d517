import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// Who gets the unsealed password, and what a login does when it cannot be had.
@Suite(.timeLimited, .needsDesk, .needsPAMModule, .needs("pamtester", "nsenter", "perl", "age"))
struct KeyringLoginTests {
  let system: KeyringMachine
  var machine: PamMachine { system.machine }

  init() throws {
    system = try KeyringMachine()
    try system.setUp()
  }

  @Test func oneTouchLogsInAndOpensTheKeyringAndIsLoggedAsThat() throws {
    #expect(
      try system.keyringAfterLogin(saying: "for lightdm and the keyring") == PamMachine.password)
    #expect(system.key.touchCount == 1 && system.key.pinCount == 1)
    try machine.run("keygate log --system --user alice --verify").ends(
      0, "Let this key open your keyring", "lightdm and the keyring", " 0 not")
    try machine.run("grep -rF \(PamMachine.password) /var /etc/keygate").ends(1)
  }

  @Test func aFingerOpensItWithNothingTyped() throws {
    let spare = try system.enrollSpare {
      $0.pin = "4711"
      $0.fingerprint = .match
    }
    system.key.unplug()
    spare.key.clearRecord()
    #expect(try system.logIn(typing: "").keyring == PamMachine.password && spare.key.pinCount == 0)
  }

  @Test func aTypedPasswordReachesTheKeyringOnceAndOnlyIfItIsRight() throws {
    let right = try system.logIn(typing: PamMachine.password)
    #expect(right.outcome.status == 0 && right.keyring == PamMachine.password)
    for text in ["wrong", "", "4711", "pin:0000"] {
      let wrong = try system.logIn(typing: text)
      #expect(wrong.outcome.status == 1 && wrong.keyring == "")
    }
    #expect(system.key.touchCount == 0)
  }

  @Test(arguments: [
    "setpriv --reuid 1001", "setpriv --ruid 1001", "env GDM_SESSION_FOR_REAUTH=1",
    "env SSH_CONNECTION=client",
  ])
  func aLockerAUsersProgramAndSSHGetNothing(caller: String) throws {
    let login = try system.logIn(by: caller)
    login.outcome.ends(0, "key for lightdm.")
    #expect(login.keyring == "")
  }

  @Test(arguments: ["swaylock", "sshd"])
  func norDoesRootAtAServiceOfThatKind(service: String) throws {
    try machine.run("cp /etc/pam.d/lightdm /etc/pam.d/\(service)").ends(0)
    let login = try system.logIn(at: service)
    #expect(login.outcome.status == 0 && login.keyring == "")
  }

  @Test func aRemoteLoginIsNotAskedForTheKey() throws {
    let login = try system.logIn(at: "-I rhost=192.0.2.1 lightdm")
    login.outcome.ends(1, "remote login")
    #expect(login.keyring == "" && system.key.touchCount == 0)
  }

  @Test func aTouchAloneLogsInAndUnsealsNothing() throws {
    try machine.run("sed -i s/policy=verify/policy=touch/ /etc/pam.d/lightdm").ends(0)
    let login = try system.logIn(typing: "")
    #expect(login.outcome.status == 0 && login.keyring == "" && system.key.pinCount == 0)
  }

  @Test func aLineWithoutTheOptionUnsealsNothing() throws {
    let rules =
      "auth required pam_keygate.so policy=verify locker%\nauth optional pam_kwallet5.so expose_authtok /run/note-password"
    try machine.write([
      "with": rules.replacing("%", with: " keyring"), "without": rules.replacing("%", with: ""),
    ])
    #expect(try system.logIn(at: "with").keyring == PamMachine.password)
    #expect(try system.logIn(at: "without").keyring == "")
  }

  @Test func aChangedPasswordFailsNoLoginAndOneStepMendsEveryCopy() throws {
    let spare = try system.enrollSpare().key
    spare.unplug()
    try system.setPassword("another one")
    #expect(
      try system.keyringAfterLogin(saying: "changed. Run: sudo keygate pam keyring")
        == PamMachine.password)
    try machine.run("test -e /run/failures").ends(1)
    try machine.run("keygate pam status").ends(0, "has changed since it was sealed")

    try system.seal("another one").ends(0, #""blue" and "red""#)
    system.key.unplug()
    spare.replug()
    let login = try system.logIn()
    #expect(login.keyring == "another one" && !login.outcome.out.contains("changed"))
    try machine.run("keygate pam status").ends(0, "sealed to 2 keys")
  }

  @Test(arguments: [
    "echo junk >FILE", #"sed -i 's/"ciphertext" : "..../"ciphertext" : "AAAA/' FILE"#,
  ])
  func aDamagedCopyLeavesTheKeyringLockedUntilItIsSealedAgain(damage: String) throws {
    try machine.run(damage.replacing("FILE", with: KeyringMachine.file)).ends(0)
    #expect(
      try system.keyringAfterLogin(saying: "stays locked. Run: sudo keygate pam keyring") == "")
    try system.seal().ends(0)
    #expect(try system.keyringAfterLogin() == PamMachine.password)
  }

  @Test func withNothingSealedTheKeyringsModuleIsSkippedAndNobodyIsTold() throws {
    try machine.run("keygate pam keyring --forget --user alice").ends(0, "Deleted")
    try machine.run("keygate pam keyring --forget --user alice").ends(0, "Nothing was changed")
    let login = try system.logIn()
    #expect(login.outcome.status == 0 && login.keyring == "")
    #expect(
      !login.outcome.out.contains("keyring") && login.outcome.err.ranges(of: "Password").count == 1)
    try machine.run("keygate pam status").ends(0, "No password is sealed")
  }

  /// Each of KeyGate's lines in turn is deleted, or gets another rule after it.
  @Test func noSlipInAnEditorLetsAWrongPasswordIn() throws {
    let lines = try machine.run("cat /etc/pam.d/lightdm").out.split(separator: "\n")
    let managed = lines.indices.filter { lines[$0].hasSuffix("managed by keygate") }
    #expect(managed.count == 4)
    let edits = managed.flatMap { ["\($0 + 1)d", "\($0 + 1)a auth optional pam_warn.so"] }
    for edit in edits + ["/pam_keygate.so/d", "/kwallet.*copy/d; /if=granted/d"] {
      try machine.run("sed \(edit.shellQuoted) /etc/pam.d/lightdm >/etc/pam.d/edited").ends(0)
      #expect(try system.logIn(typing: "wrong", at: "edited").outcome.status == 1, "\(edit)")
    }
  }

  @Test func aHandleThatIsUsedAgainStartsFromNothing() throws {
    try machine.run(
      "printf 'pin:4711\\nwrong\\n' | pamtester lightdm alice authenticate authenticate"
    )
    .ends(1, "successfully authenticated")
  }
}

@Suite(.timeLimited, .needsDesk, .needsPAMModule, .needs("pamtester", "nsenter", "perl", "age"))
struct KeyringFixtureTests {
  /// The samples are alice's files, with the virtual key of the seed "format-1".
  @Test func aSealedPasswordOfFormatOneOpens() throws {
    let system = try KeyringMachine()
    try system.setUp()
    system.key.unplug()
    try system.machine.desk.plug {
      $0.seed = "format-1"
      $0.pin = "4711"
    }
    let samples = "\(repository)/Tests/KeyGateTests/Fixtures/password-1"
    try system.machine.run("install -m 600 \(samples)/* /var/lib/keygate").ends(0)
    let login = try system.logIn()
    #expect(login.keyring == PamMachine.password && !login.outcome.out.contains("changed"))
  }
}
