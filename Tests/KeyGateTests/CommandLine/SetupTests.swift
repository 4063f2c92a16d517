import Glibc
import KeyGate
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// A machine with PAM, whose one key is new and has no PIN.
@Suite(.timeLimited, .needsDesk, .needsPAMModule, .needs("age", "nsenter", "perl", "pamtester"))
struct SetupTests {
  let machine: PamMachine
  var desk: Desk { machine.desk }

  init() throws {
    machine = try PamMachine()
    try machine.run("keygate reset --system --yes").ends(0)
    // The one locker that is found by its program, and not in this machine's own /etc/pam.d.
    try machine.run("! which xsecurelock || mount --bind /dev/null $(which xsecurelock)").ends(0)
    machine.key.configuration.pin = nil
    machine.key.clearRecord()
  }

  private func setup() throws -> Child {
    try machine.onTerminal("exec keygate setup >/dev/tty 2>&1")
  }

  @Test func withOneKeySixQuestionsAndEnterGiveAGoodDay() throws {
    try machine.write([
      "sudo": "auth required pam_unix.so nodelay", "i3lock": "auth required pam_unix.so nodelay",
    ])
    machine.key.configuration.pin = "4711"
    let run = try setup()
    let prompts = try run.takeUsualAnswers(pin: "4711", until: "A last check")
    try run.wait().ends(0, "No faults.", "any of your programs, a coding agent too")
    let questions = prompts.filter { !$0.contains("PIN for") && !$0.contains("last six") }
    #expect(questions.count == 6 && questions[0].contains("another machine"), "\(questions)")
    #expect(machine.key.touchCount == 4)
    #expect(
      try desk.home.read(".config/keygate/config")
        == "lease = 12h\nremember-pin = 12h\nqueue = yes\n")
    try machine.authenticate("sudo", typing: "4711").ends(0)
    try machine.run("keygate list --system").ends(0, "main\n")
    try desk.shell(
      "for n in A B; do printf x | keygate secret set dev/$n; done; keygate lock; : >asked"
    ).ends(0)
    try desk.shell(
      "keygate secret get dev/A; keygate secret get dev/B; keygate exec true", touches: 2,
      of: machine.key)
    #expect(try desk.home.read("asked").split(separator: "\n").count == 1)
  }

  @Test func aSpareInTheSamePortTakesFourTouchesMoreAndASecondRunChangesNothing() throws {
    try machine.write([
      "sudo": "auth required pam_unix.so nodelay", "i3lock": "auth required pam_unix.so nodelay",
    ])
    try desk.home.write(".config/keygate/config", "# mine\r\nRemember-PIN = 1h")
    let run = try setup().answer([
      "another machine?": "", "A name for the key": "blue", "Set a PIN now?": "",
      "New PIN (": "4711",
      "again": "4711", "A new file": "~/recovery.txt", "PIN for": "4711",
      "Use the key for sudo, i3lock?": "", "PIN for": "4711", "Enrol a spare?": "y",
      "A name for the spare": "Blue", "already named": "",
    ])
    try run.awaits("already enrolled")
    machine.key.unplug()
    let spare = try desk.plug { $0.pin = "4711" }
    try run.answer(["PIN for": "4711", "How often": ""]).wait().ends(0, "No faults.")

    #expect(machine.key.touchCount == 5 && spare.touchCount == 3)
    #expect(
      try desk.home.read(".config/keygate/config")
        == "# mine\r\nRemember-PIN = 1h\r\nlease = 12h\r\nqueue = yes\r\n")
    #expect(try desk.run("list", "--json").json.keys?.map(\.opensVault) == [true, true])
    #expect(
      try machine.run("keygate list --system --json").json.keys?.map(\.name) == ["blue", "spare"])
    try machine.authenticate("sudo", typing: "4711").ends(0)
    try desk.shell("age -d -i recovery.txt \(Home.vault)").ends(0, "policy verify")
    try desk.run("log", "--verify").ends(0, "create the vault")

    let files =
      "cat /etc/pam.d/* /var/lib/keygate/0.keys.json .config/keygate/config .local/share/keygate/* | cksum"
    let before = try machine.run(files).out
    spare.clearRecord()
    try setup().wait().ends(0, "enrolled already")
    #expect(try machine.run(files).out == before && spare.touchCount == 0)
  }

  @Test func aVaultOnAnotherMachineComesWithItsKeysAndNoRivalIsMade() throws {
    try desk.shell(
      "export HOME=$PWD/b; keygate enroll --name blue && keygate secret init && keygate sync folder"
    ).ends(0)
    try setup().answer(["another machine?": "y", "That folder": "", "How often": "n"]).wait().ends(
      1)
    #expect(!desk.home.has(Home.keys) && !desk.home.has(Home.vault))
    try setup().answer([
      "another machine?": "y", "That folder": "~/folder", "Set a PIN now?": "n",
      "Enrol a spare?": "",
      "How often": "4", "from 1 to 3": "2",
    ]).wait().ends(0, #"enrolled "blue""#, "The vault is ready")
    #expect(
      try desk.home.read(".config/keygate/config") == "lease = 0\nremember-pin = 12h\nqueue = yes\n"
    )
  }

  @Test func everyStepCanBeSkipped() throws {
    try machine.write(["sudo": "auth required pam_unix.so"])
    try setup().answer(["another machine?": "n", "A name for the key": "n", "How often": "n"])
      .wait()
      .ends(1, "fault")
    #expect(
      !desk.home.has(Home.keys) && !desk.home.has(".config/keygate/config")
        && machine.key.touchCount == 0)
  }

  @Test func aSecondRunAddsTheVaultAndSeesItsKeyCopied() throws {
    try desk.run("enroll").ends(0)
    try desk.home.write("taken", "mine")
    let run = try setup().answer(["another machine?": "", "Set a PIN now?": "n", "A new file": "y"])
    try run.awaits("not a whole path").answer(["A new file": "~/taken"])
    try run.awaits("File exists").answer(["A new file": "", "last six": "wrong!", "Try again?": ""])
    let key = try #require(
      run.screen.split(whereSeparator: \.isWhitespace).first { $0.hasPrefix("AGE-SECRET") })
    try run.answer(["last six": key.suffix(6).lowercased()]).awaits("That matches")
    try run.answer(["Enrol a spare?": "", "How often": "3"]).wait().ends(0)
    try desk.shell("echo \(key) | age -d -i - \(Home.vault)").ends(0, "keygate-vault 2")
    #expect(try desk.home.read("taken") == "mine")
  }

  @Test func aMissingKeyIsLookedForAgainAndAFailedStepCanBeRepeated() throws {
    machine.key.unplug()
    machine.key.configuration.touch = .decline
    let run = try setup().answer(["another machine?": ""]).awaits("No security key")
    machine.key.replug()
    try run.answer(["Look again?": "", "A name": "", "Set a PIN now?": "n", "A new file": "n"])
      .awaits("declined")
    machine.key.configuration.touch = .now
    try run.answer(["again?": "y", "A name": "", "Set a PIN now?": "n", "A new file": "n"])
    try run.awaits("Enrolled")
  }

  @Test func theSpareIsWaitedForAndLockEndsTheFirstKeysApproval() throws {
    let run = try setup().answer([
      "another machine?": "", "A name": "", "Set a PIN now?": "n", "A new file": "n",
      "Enrol a spare?": "y", "A name": "",
    ])
    try run.awaits("Look again?")
    #expect(!desk.home.has(Home.vault) && !desk.home.has("n"))
    try desk.run("lock").ends(0)
    try desk.plug()
    try run.type("\n").answer(["Set a PIN now?": "n"]).awaits("Approve enrolling another key")
  }

  @Test func aNewPINIsNotSaidToGuardAVaultThatOpensByTouch() throws {
    try desk.run("enroll").ends(0)
    try desk.makeVault()
    try setup().awaits("still open on a touch alone")
  }

  @Test func itNeedsATerminalAndRefusesSudo() throws {
    try desk.run("setup").ends(2, "needs a terminal")
    desk.environment["SUDO_USER"] = "someone"
    try setup().wait().ends(2, "as yourself")
  }
}
