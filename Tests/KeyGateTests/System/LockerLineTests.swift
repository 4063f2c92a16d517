import KeyGatePAMEditor
import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// The lines that `pam enable` gives lockers, through the real libpam, module and service.
@Suite(.timeLimited, .needsDesk, .needsPAMModule, .needs("pamtester", "nsenter", "perl"))
struct LockerLineTests {
  let machine: PamMachine
  var key: VirtualKey { machine.key }

  init() throws {
    machine = try PamMachine()
    let password = "auth required pam_unix.so nodelay"
    try machine.write([
      "login": password, "swaylock": password, "sudo": password, "kde": password,
      "kde-fingerprint": "auth required pam_fprintd.so",
    ])
    try machine.run("rm -f /run/modules/pam_fprintd.so").ends(0)
  }

  /// Plasma's parallel stack, once the key blinks for it. No prompt could be answered.
  private func startPlasma() throws -> Child {
    try machine.enable("kde --passwordless --policy touch").ends(0, "no Enter")
    key.configuration.touch = .manual
    let waiter = try machine.start("pamtester kde-fingerprint root authenticate </dev/null >&2")
    try key.awaitBlink()
    return waiter
  }

  @Test func loginGivesEveryLockerThatIncludesItTheLockersWay() throws {
    try machine.enable("login --passwordless --policy touch").ends(0, "GNOME keyring")
    for locker in Locker.allCases.map(\.rawValue) {
      try machine.write([locker: "auth include login"])
      try machine.authenticate(locker, typing: PamMachine.password, "asked twice").ends(0)
      try machine.authenticate(locker, typing: "wrong", PamMachine.password).ends(1)
    }
    #expect(key.record.commands.isEmpty)
    try machine.authenticate("login", typing: "").ends(0)
    #expect(key.touchCount == 1)
  }

  @Test func anotherStackThatALockerIncludesKeepsItsOwnWay() throws {
    try machine.write(["vpn": "auth required pam_unix.so nodelay", "swaylock": "auth include vpn"])
    try machine.enable("vpn --passwordless --policy touch").ends(0, "locker=auto")
    try machine.authenticate("swaylock", typing: "wrong").ends(1)
    try machine.authenticate("vpn", typing: "never asked for").ends(0)
    #expect(key.touchCount == 1)
  }

  @Test func aPasswordThatLooksJustLikeThePINIsNotSent() throws {
    try machine.enable("swaylock --passwordless").ends(0)
    try machine.authenticate("swaylock", typing: "4711").ends(1)
    try machine.authenticate("swaylock", typing: "", "4711").ends(1, "type pin:")
    #expect(key.pinCount == 0)
    try machine.authenticate("swaylock", typing: "pin:0000", PamMachine.password).ends(
      1, "Wrong PIN")
    #expect(key.pinCount == 1)
  }

  @Test func aMarkedPINNeverReachesThePasswordModules() throws {
    try machine.enable("swaylock --passwordless").ends(0)
    try machine.desk.home.script("spy", "cat >>\(machine.desk.home["seen"])")
    let spy = "auth optional pam_exec.so expose_authtok \(machine.desk.home["bin/spy"])"
    try machine.run("echo \(spy) >>/etc/pam.d/swaylock").ends(0)
    key.unplug()
    try machine.authenticate("swaylock", typing: "pin:4711").ends(1)
    try machine.authenticate("swaylock", typing: "wrong").ends(1)
    // With no key enrolled, it can only be a password.
    try machine.run("keygate reset --system --yes").ends(0)
    try machine.authenticate("swaylock", typing: "pin:apple").ends(1)
    #expect(try machine.run("tr -d '\\0' <seen").out == "wrongpin:apple")
  }

  @Test func xscreensaverGetsNoMessageToClose() throws {
    try machine.write(["xscreensaver": "auth include login"])
    try machine.enable("login --passwordless --policy touch").ends(0)
    try machine.authenticate("login", typing: "").ends(0, "Touch")
    #expect(try !machine.authenticate("xscreensaver", typing: "").ends(0).out.contains("Touch"))
  }

  @Test func plasmasWaitOutlastsAMissingKeyAndAMissedTouch() throws {
    try machine.write(["kde-fingerprint": "auth required pam_keygate.so parallel timeout=1"])
    key.configuration.touch = .manual
    key.unplug()
    let waiter = try machine.start("pamtester kde-fingerprint root authenticate </dev/null")
    // Long enough for a round to end. A slow machine only makes the test easier.
    try machine.run("sleep 1.5")
    key.replug()
    try key.awaitCancel()
    key.configuration.touch = .now
    try waiter.wait().ends(0)
  }

  @Test func plasmasPasswordAndEnterLeaveTheWaitAlone() throws {
    let waiter = try startPlasma()
    try machine.authenticate("kde", typing: PamMachine.password).ends(0)
    try machine.authenticate("kde", typing: "").ends(1, "Touch your security key")
    #expect(key.touch())
    try waiter.wait().ends(0)
  }

  @Test func plasmasWaitStepsAsideForSudoAndComesBack() throws {
    try machine.enable("sudo").ends(0)
    let waiter = try startPlasma()
    let sudo = try machine.start(
      "echo \(PamMachine.password) | stdbuf -oL pamtester sudo root authenticate >&2")
    try sudo.awaits("for sudo")
    try waiter.awaits("asked for \"sudo\"")
    try eventually("a touch for sudo") { key.touch() }
    try sudo.wait().ends(0)
    try eventually("a touch for Plasma") { key.touch() }
    try waiter.wait().ends(0)
    #expect(key.touchCount == 2)
    #expect(try !machine.run("keygate log --system").ends(0, "approved").out.contains("refused"))
  }

  @Test(arguments: ["touch", "verify"])
  func plasmasParallelStackNeverAsksForAPIN(policy: String) throws {
    key.configuration.alwaysUv = policy == "touch"
    try machine.enable("kde --passwordless --policy \(policy)").ends(0, "pin:1234")
    try machine.authenticate("kde-fingerprint", typing: "4711").ends(1, "type pin:")
    #expect(key.pinCount == 0)
    try machine.authenticate("kde", typing: "pin:4711").ends(0)
  }
}
