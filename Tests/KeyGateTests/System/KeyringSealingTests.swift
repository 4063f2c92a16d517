import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// `keygate pam keyring`, and what enrolling and removing keys does to the copies.
@Suite(.timeLimited, .needsDesk, .needsPAMModule, .needs("pamtester", "nsenter", "perl", "age"))
struct KeyringSealingTests {
  let system: KeyringMachine
  var machine: PamMachine { system.machine }

  init() throws { system = try KeyringMachine() }

  private var copies: Int {
    get throws { try machine.run("cat \(KeyringMachine.file)").out.ranges(of: "ciphertext").count }
  }

  @Test func onlyTheLoginPasswordIsSealedAndASlipCostsNothing() throws {
    // This stack would take any text.
    try machine.write(["login": "auth sufficient pam_permit.so\n" + KeyringMachine.stack])
    try system.seal("4711").ends(1, "not the login password")
    for input in ["", "\\n", "one\\ntwo\\n", "a\\0b", String(repeating: "x", count: 512)] {
      try machine.run("printf '\(input)' | keygate pam keyring --user alice").ends(1, "one line")
    }
    try machine.run("test -e /run/failures").ends(1)
    #expect(try copies == 0 && system.key.touchCount == 0)
    try machine.run("keygate pam keyring --user nobody-here </dev/null").ends(1, "no user")
  }

  @Test(arguments: ["%s", "%s\\r\\n", "\\357\\273\\277%s\\n\\n"])
  func aPasswordIsReadAsItIsSaved(format: String) throws {
    let password = " spaces, ä, % and $ " + String(repeating: "x", count: 200)
    try system.setPassword(password)
    try machine.run("printf '\(format)' \(password.shellQuoted) | keygate pam keyring --user alice")
      .ends(0, "pam enable lightdm --passwordless --keyring")
    try machine.enable("lightdm --passwordless --keyring --user alice").ends(0)
    #expect(try system.keyringAfterLogin() == password)
  }

  @Test func onATerminalThePasswordIsHidden() throws {
    let child = try machine.onTerminal("SUDO_USER=alice keygate pam keyring")
    try child.awaits("Login password of alice: ").type(PamMachine.password + "\n")
    try child.awaits("PIN").type("4711\n")
    #expect(try !child.wait().ends(0, "Sealed").screen.contains(PamMachine.password))
  }

  @Test func anAccountOfAnotherPasswordModuleIsCheckedByThat() throws {
    try machine.desk.home.script("directory", #"[ "$(tr -d '\0')" = from-ldap ]"#)
    try machine.run("cp /run/modules/pam_exec.so /run/modules/pam_sss.so").ends(0)
    try machine.write([
      "login": "auth required pam_sss.so expose_authtok \(machine.desk.home["bin/directory"])"
    ])
    try system.seal("wrong").ends(1, "not the login password")
    try system.seal("from-ldap").ends(0)
  }

  @Test func theVaultsSecretDoesNotOpenTheCopy() throws {
    try system.seal().ends(0)
    try machine.run("keygate secret init --system --user alice >recovery").ends(0)
    let recipient = try machine.run("grep -o 'age1[a-z0-9]*' \(KeyringMachine.file)").ends(0).out
      .trimmed
    let vault = try machine.run("age -d -i recovery /var/lib/keygate/1001.secrets.age").ends(
      0, "age1")
    #expect(!vault.out.contains(recipient))
  }

  @Test(arguments: [false, true])
  func aLaterSpareGetsItAndALostKeyLosesIt(hasVault: Bool) throws {
    try system.setUp()
    if hasVault { try machine.run("keygate secret init --system --user alice >recovery").ends(0) }
    let spare = try system.enrollSpare()
    #expect(!spare.outcome.ends(0).err.contains("does not open the keyring"))
    system.key.unplug()
    #expect(try system.keyringAfterLogin() == PamMachine.password)

    try machine.run("keygate lost --system --user alice --yes").ends(
      0, "Still to do:\n- Change the login password with `passwd`", "pam keyring --user alice")
    #expect(try copies == 1 && system.keyringAfterLogin() == PamMachine.password)
    spare.key.unplug()
    system.key.replug()
    let lost = try system.logIn()
    #expect(lost.outcome.status == 1 && lost.keyring == "")
  }

  @Test func aSpareInADrawerIsNamedAndIsToldOfAtItsLogin() throws {
    let spare = try system.enrollSpare().key
    spare.unplug()
    try system.seal().ends(0, #""red" does not open the keyring. Plug it in"#)
    try machine.enable("lightdm --passwordless --keyring --user alice").ends(0)
    try machine.run("keygate pam status").ends(0, #"does not open with "red""#, "3 attempts")
    system.key.unplug()
    spare.replug()
    #expect(try system.keyringAfterLogin(saying: "This key does not open your keyring") == "")
    try system.seal().ends(0, #""blue" and "red""#)
    #expect(try system.keyringAfterLogin() == PamMachine.password)
  }

  @Test func aSpareThatIsEnrolledEverywhereGetsItAndIsListedSo() throws {
    try machine.run("echo \"root:$(cut -d: -f2 /etc/shadow):::::::\" >/etc/shadow").ends(0)
    try machine.run(
      "keygate enroll --name main && echo \(PamMachine.password) | keygate pam keyring"
    ).ends(0)
    try machine.desk.plug { $0.pin = "4711" }
    try machine.run("keygate enroll --everywhere --name spare").ends(0)
    #expect(
      try machine.run("keygate list --everywhere").ends(0).out.ranges(of: "Keyring:   yes").count
        == 2)
  }

  @Test func theNextStepNeverDropsASecondFactor() throws {
    try machine.enable("lightdm").ends(0, "nobody can log in")
    #expect(try !system.seal().ends(0, "without --keyring").err.contains("--passwordless"))
  }

  @Test func aPasswordThatPassesForAPINIsPointedOut() throws {
    try system.setPassword("pin:apple")
    try system.seal("pin:apple").ends(0, "starts with `pin:`")
  }

  @Test func lockingTheAccountIsNoChangeOfPassword() throws {
    try system.setUp()
    try machine.run("sed -i 's/:/:!/' /etc/shadow; keygate pam status").ends(0, "sealed to 1 key")
  }

  @Test func aSpareWithNoPINIsEnrolledAllTheSame() throws {
    try system.seal().ends(0)
    try system.enrollSpare { _ in }.outcome.ends(
      0, "Enrolled", "does not open the keyring yet", "pin set")
    #expect(try copies == 1)
  }

  @Test(arguments: [true, false])
  func anOldKeyKeepsItOnlyIfItsPINChangesItsSecret(hasOneSecret: Bool) throws {
    try system.seal().ends(0)
    let spare = try system.enrollSpare {
      $0.pin = "4711"
      $0.kind = .ctap20
      $0.habits.hasOneSecret = hasOneSecret
    }
    #expect(spare.outcome.ends(0).err.contains("with and without its PIN") == hasOneSecret)
    #expect(try copies == (hasOneSecret ? 1 : 2))
  }

  @Test(arguments: ["remove blue --yes", "reset --yes"])
  func theLastKeyTakesTheFileWithIt(command: String) throws {
    try system.seal().ends(0)
    try machine.run("keygate \(command) --system --user alice").ends(0, "`passwd`")
    try machine.run("test -e \(KeyringMachine.file)").ends(1)
  }

  @Test func aUsersOwnResetLeavesAFileOfThatNameAlone() throws {
    let file = ".local/share/keygate/password.json"
    try machine.run("keygate enroll && touch \(file) && keygate reset --yes && test -e \(file)")
      .ends(0)
  }

  @Test func aDamagedFileKeepsNoLostKeyEnrolled() throws {
    try system.seal().ends(0)
    try system.enrollSpare()
    system.key.unplug()
    try machine.run("echo junk >>\(KeyringMachine.file); keygate lost --system --user alice --yes")
      .ends(0, #"Took "blue" out"#, "`passwd`")
    try machine.run("test -e \(KeyringMachine.file)").ends(1)
  }
}
