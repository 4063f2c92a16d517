import KeyGatePAMEditor
import KeyGatePAMService
import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// What `pam enable` and `setup` do for login screens. `Tests/Greeters` runs the real ones.
@Suite(.timeLimited, .needsDesk, .needsPAMModule, .needs("pamtester", "nsenter", "perl", "age"))
struct GreeterLineTests {
  let system: KeyringMachine
  var machine: PamMachine { system.machine }

  init() throws {
    system = try KeyringMachine()
    // `setup` builds on these for xsecurelock, where that is installed.
    try machine.write(["common-auth": KeyringMachine.stack, "common-account": ""])
  }

  @Test func everyGreeterTakesTheTypedTextFirst() throws {
    for service in Greeter.allCases.map(\.rawValue) {
      try machine.write([service: KeyringMachine.stack])
      try machine.enable("\(service) --passwordless").ends(
        0, "password works at once", "pin:1234", "--keyring opens")
      try machine.authenticate(service, typing: PamMachine.password).ends(0)
      try machine.authenticate(service, typing: "4711").ends(1)
      #expect(system.key.record.commands.isEmpty)
      try machine.authenticate(service, typing: "pin:4711").ends(0)
    }
  }

  @Test func aLineOfAnEarlierReleaseWorksAsItDidAndIsPointedOut() throws {
    let line = "auth sufficient pam_keygate.so policy=touch locker=auto # managed by keygate"
    try machine.write(["login": "\(line)\nauth required pam_unix.so nodelay"])
    try machine.authenticate("login", typing: "never asked for").ends(0)
    try machine.run("keygate pam status").ends(0, "In login, a typed password waits for the key")
  }

  @Test(arguments: ["sddm", "plasmalogin"])
  func aGreeterThatRepeatsItsTextIsNeverAskedForAPIN(service: String) throws {
    try machine.write([service: "auth required pam_permit.so\nauth required pam_unix.so nodelay"])
    try machine.enable("\(service) --policy verify").ends(1, "takes one typed text")
    try machine.write([service: "auth required pam_keygate.so policy=verify second_factor"])
    try machine.authenticate(service, typing: "4711").ends(1)
    #expect(system.key.pinCount == 0)
  }

  @Test func thePasswordTypedAgainAtAGreetersPINPromptIsNotSent() throws {
    try machine.enable("lightdm --policy verify").ends(0, "give the key's PIN")
    let slowly = "for n in 1 2 3; do echo \(PamMachine.password); sleep 0.6; done"
    try machine.run("\(slowly) | pamtester lightdm root authenticate").ends(
      1, "not sent to the key")
    #expect(system.key.pinCount == 0)
  }

  @Test func theKeyringIsRefusedWhereItCouldNeverOpen() throws {
    try machine.write(["sudo": KeyringMachine.stack, "swaylock": KeyringMachine.stack])
    try machine.enable("lightdm --keyring").ends(2, "needs --passwordless")
    try machine.enable("lightdm --keyring --passwordless --policy touch").ends(
      2, "PIN or a fingerprint")
    try machine.enable("lightdm --keyring --passwordless --remote").ends(2, "SSH")
    for service in ["sudo", "swaylock"] {
      try machine.enable("\(service) --keyring --passwordless").ends(1, "starts no session")
    }
    try machine.run("grep -r keygate /etc/pam.d").ends(1)
  }

  @Test func aKeyringThatIsAddedLaterIsReportedAndDisablingRestoresTheFile() throws {
    try machine.write(["login": "auth required pam_unix.so nodelay"])
    try machine.enable("login --passwordless --keyring").ends(
      0, "calls no keyring's module", "Next, run")
    try machine.enable("login --passwordless --keyring").ends(0, "already")
    try machine.run("keygate pam status").ends(0, "--keyring opens nothing there")
    try machine.run("echo auth optional pam_kwallet5.so >>/etc/pam.d/login; keygate pam status")
      .ends(1, "same keyrings", "enable login --passwordless --policy verify --keyring")
    try machine.enable("login --passwordless --keyring").ends(0, "if=unsealed")
    try machine.run("keygate pam status").ends(0, "It unseals the password.")
    #expect(
      try machine.run("keygate pam disable login >&2; cat /etc/pam.d/login").ends(0).out
        == "auth required pam_unix.so nodelay\nauth optional pam_kwallet5.so\n")
  }

  @Test func greetdIsToldThatLoginsLineCoversIt() throws {
    try machine.write([
      "login": "auth required pam_unix.so",
      "greetd": "@include login\nauth optional pam_kwallet5.so",
    ])
    try machine.enable("login --passwordless --keyring").ends(
      0, "In greetd", "greetd: auth optional pam_kwallet5.so")
    try machine.enable("greetd --passwordless --keyring").ends(
      1, "first run `keygate pam disable login`")
  }

  @Test func setupOffersTheGreeterThatStartsAndItsKeyring() throws {
    try machine.write(["sddm": KeyringMachine.stack])
    try machine.run(
      "mkdir -p /etc/systemd/system; ln -sf /lib/lightdm.service /etc/systemd/system/display-manager.service"
    ).ends(0)
    let setup = try machine.onTerminal("keygate setup --system --user alice --yes")
    try setup.awaits("open your keyring when you log in? [Y/n]").type("\n")
    try setup.awaits("Login password of alice").type("a slip\n")
    try setup.awaits("Try again? [Y/n]").type("\n")
    try eventually("a second prompt") { setup.screen.ranges(of: "Login password of").count == 2 }
    try setup.type(PamMachine.password + "\n")
    try setup.awaits("PIN for blue").type("4711\n")
    try setup.awaits("PIN for the security key").type("4711\n")
    try setup.wait().ends(0, "Enabled KeyGate for lightdm")
    try machine.run("grep keygate /etc/pam.d/sddm").ends(1)
    #expect(try system.keyringAfterLogin() == PamMachine.password)
  }

  @Test func anEncryptedHomeIsWarnedOfAndKeepsSetupAway() throws {
    try machine.run("cp /run/modules/pam_permit.so /run/modules/pam_ecryptfs.so").ends(0)
    try machine.write(["lightdm": KeyringMachine.stack + "\nauth optional pam_ecryptfs.so unwrap"])
    try machine.run("rm -f /etc/systemd/system/display-manager.service").ends(0)
    try machine.onTerminal("keygate setup --system --user alice --yes").wait().ends(
      0, "leaves it shut")
    try machine.run("grep keygate /etc/pam.d/lightdm").ends(1)
    try machine.enable("lightdm --passwordless").ends(0, "Warning: lightdm calls pam_ecryptfs.so")
  }

  /// `make test-confinement` boots the real thing, with the policy module too.
  @Test func underSELinuxWithNoPolicyModuleASecondFactorIsRefusedForAConfinedService() throws {
    try machine.write(["sudo": KeyringMachine.stack])
    try machine.run(
      "mkdir -p $UMOCKDEV_DIR/sys/fs/selinux && printf 1 >/sys/fs/selinux/enforce"
    ).ends(0)
    try machine.enable("lightdm").ends(
      1, "SELinux is enforcing", "shut everyone out", "semodule -i")
    try machine.run("keygate pam status").ends(0, "SELinux is enforcing")
    try machine.enable("sudo").ends(0)
    try machine.enable("lightdm --passwordless").ends(0, "Only the password will work")
    try machine.run("keygate pam status").ends(1, "lightdm cannot reach keygated")
    try machine.run("printf 0 >/sys/fs/selinux/enforce; keygate pam status").ends(0)
  }
}
