import Glibc
import KeyGate
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

extension Child {
  /// Answers each question when it comes.
  @discardableResult
  fileprivate func answer(_ answers: KeyValuePairs<String, String>) throws -> Child {
    for (question, answer) in answers {
      try awaits(question)
      // What is typed before the whole prompt is there is thrown away.
      try eventually("a prompt in: \(screen)") { screen.hasSuffix("] ") || screen.hasSuffix(": ") }
      try type(answer + "\n")
    }
    return self
  }

  fileprivate func declineSettings() throws -> Outcome {
    try answer(["wait their turn": "n", "5 minutes": "", "8 hours": "", "pulled out": ""]).wait()
  }
}

/// A machine with PAM, whose one key is new and has no PIN.
@Suite(.timeLimited, .needsDesk, .needsPAMModule, .needs("age", "nsenter", "perl", "pamtester"))
struct SetupTests {
  let machine: PamMachine
  let inside: Child
  var desk: Desk { machine.desk }

  init() throws {
    machine = try PamMachine()
    try machine.run("keygate reset --system --yes").ends(0)
    // The one locker that is found by its program, and not in this machine's own /etc/pam.d.
    try machine.run("! which xsecurelock || mount --bind /dev/null $(which xsecurelock)").ends(0)
    machine.key.configuration.pin = nil
    inside = try machine.start("echo inside >&2; exec sleep 600").awaits("inside")
  }

  private func setup() throws -> Child {
    let enter = ["nsenter", "-t", "\(inside.id)", "-m", "-w"]
    return try desk.launch(enter + ["keygate", "setup"], columns: 200)
  }

  @Test func oneRunSetsUpEverythingInNineTouchesAndASecondChangesNothing() throws {
    try machine.write([
      "sudo": "auth required pam_unix.so nodelay", "i3lock": "auth required pam_unix.so nodelay",
    ])
    try desk.home.write(".config/keygate/config", "# mine\r\nGrace = 0")
    let run = try setup().answer([
      "Enrol a security key?": "", "Set a PIN now?": "", "New PIN (": "4711", "again": "4711",
      "Make a vault": "", "A new file": "~/recovery.txt", "PIN for": "4711",
    ])
    try run.awaits("The recovery key is in").awaits("locks you out of nothing")
    machine.key.unplug()
    let spare = try desk.plug { $0.pin = "4711" }
    try run.answer([
      "Enrol a spare?": "y", "PIN for": "4711", "Go on, with sudo?": "",
      "Enrol a security key?": "",
    ])
    try run.awaits("locks you out of nothing")
    spare.unplug()
    machine.key.replug()
    try run.answer([
      "Enrol a spare?": "y", "password in sudo?": "", "PIN for": "4711", "password in i3lock?": "",
      "wait their turn": "", "8 hours": "y", "pulled out": "",
    ]).wait().ends(0, "No faults.")
    #expect(machine.key.touchCount + spare.touchCount == 9)
    #expect(
      try desk.home.read(".config/keygate/config")
        == "# mine\r\nGrace = 0\nqueue = yes\nremember-pin = 8h\n")

    #expect(try desk.run("list", "--json").json.keys?.map(\.opensVault) == [true, true])
    #expect(try machine.run("keygate list --system --json").json.keys?.count == 2)
    try desk.shell("age -d -i recovery.txt \(Home.vault)").ends(0, "policy verify")
    try machine.authenticate("sudo", typing: "4711").ends(0)
    try desk.run("log", "--verify").ends(0, "create the vault")

    let files =
      "cat /etc/pam.d/* /var/lib/keygate/0.keys.json .config/keygate/config .local/share/keygate/* | cksum"
    let before = try machine.run(files).out
    machine.key.clearRecord()
    try setup().answer(["pulled out": ""]).wait().ends(0, "enrolled already")
    #expect(try machine.run(files).out == before && machine.key.touchCount == 0)
  }

  @Test func everyStepCanBeSkipped() throws {
    try machine.write(["sudo": "auth required pam_unix.so"])
    try setup().answer(["Enrol a security key?": "n", "Go on, with sudo?": "n"]).declineSettings()
      .ends(1, "fault")
    #expect(
      !desk.home.has(Home.keys) && !desk.home.has(".config/keygate/config")
        && machine.key.touchCount == 0)
  }

  @Test func aSecondRunAddsTheVaultAndSeesItsKeyCopied() throws {
    try desk.run("enroll").ends(0)
    try desk.home.write("taken", "mine")
    let run = try setup().answer(["Set a PIN now?": "n", "Make a vault": "", "A new file": "y"])
    try run.awaits("not a whole path").answer(["A new file": "~/taken"])
    try run.awaits("File exists").answer(["A new file": "", "last six": "wrong!", "Try again?": ""])
    let key = try #require(
      run.screen.split(whereSeparator: \.isWhitespace).first { $0.hasPrefix("AGE-SECRET") })
    try run.answer(["last six": key.suffix(6).lowercased()]).awaits("That matches")
    try run.answer(["Enrol a spare?": ""]).declineSettings().ends(0)
    try desk.shell("echo \(key) | age -d -i - \(Home.vault)").ends(0, "keygate-vault 2")
    #expect(try desk.home.read("taken") == "mine")
  }

  @Test func aMissingKeyIsLookedForAgainAndAFailedStepCanBeRepeated() throws {
    machine.key.unplug()
    machine.key.configuration.touch = .decline
    let run = try setup().answer(["Enrol a security key?": ""]).awaits("No security key")
    machine.key.replug()
    try run.answer(["Look again?": "", "Set a PIN now?": "n", "Make a vault": "n"]).awaits(
      "declined")
    machine.key.configuration.touch = .now
    try run.answer([
      "again?": "y", "Enrol a security key?": "", "Set a PIN now?": "n", "Make a vault": "n",
    ])
    try run.awaits("Enrolled")
  }

  @Test func theSpareIsWaitedForAndLockEndsTheFirstKeysApproval() throws {
    let run = try setup().answer([
      "Enrol a security key?": "", "Set a PIN now?": "n", "Make a vault": "", "A new file": "n",
      "Enrol a spare?": "y",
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
