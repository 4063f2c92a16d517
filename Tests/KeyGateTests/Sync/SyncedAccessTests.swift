import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// A merge lets no key in for less than the vault's policy without saying so.
@Suite(.timeLimited, .needsDesk, .needs("age")) struct SyncedAccessTests {
  private func touchIdentities(of machines: TwoMachines) throws -> String {
    try machines.run("age -d -i recovery.txt \(Home.vault) | sed -n '/^reader .* touch /p'").out
  }

  /// Leaves both keys plugged in.
  private func enrolWhileThePolicyIsRaised(_ machines: TwoMachines) throws {
    let spare = try machines.desk.enroll("spare") { $0.pin = "1234" }
    spare.unplug()
    try machines.run(
      "b keygate secret policy verify; b keygate sync folder; keygate sync folder; b keygate sync folder"
    ).ends(0, #"enrol the key "spare" (it needs no PIN)"#)
    spare.replug()
  }

  @Test func listAndDoctorNameAKeyThatMissedARaisedPolicyUntilItIsMended() throws {
    let machines = try TwoMachines()
    try enrolWhileThePolicyIsRaised(machines)
    for machine in ["", "b"] {
      try machines.run("printf 1 | \(machine) keygate secret set Y; \(machine) keygate list").ends(
        0, "opens with no PIN", #""spare" still opens the vault by touch alone"#)
      try machines.run("\(machine) keygate list --json").ends(0, #""opens_vault_unverified":true"#)
      try machines.desk.shell("\(machine) keygate doctor").ends(1, "opens the vault with no PIN")
    }
    try machines.run("keygate secret policy verify; keygate sync folder; b keygate sync folder")
    let report = try machines.run("keygate list; keygate doctor; b keygate list; b keygate doctor")
    #expect(try !report.out.contains("no PIN") && touchIdentities(of: machines) == "")
  }

  @Test(.needs("strace")) func aSyncThatIsKilledLeavesNoWeakKeyUnnamed() throws {
    let machines = try TwoMachines()
    try machines.desk.enroll("spare").unplug()
    try machines.run(
      "b keygate secret policy verify; b keygate sync folder; mkdir start; cp -a .local folder start"
    )
    var killsAfterRaising = 0
    for count in 1... {
      let strace =
        "strace -f -b execve -o /dev/null -e trace=renameat -e inject=renameat:signal=KILL:when=\(count)"
      let sync = try machines.desk.shell(
        "rm -r .local folder; cp -a start/. .; \(strace) keygate sync folder")
      if sync.status == 0 { break }
      guard try machines.run("age -d -i recovery.txt \(Home.vault)").out.contains("policy verify")
      else { continue }
      try machines.run("keygate list").ends(0, #""spare" still opens the vault by touch alone"#)
      killsAfterRaising += 1
    }
    #expect(killsAfterRaising > 0)
  }

  @Test func loweringThePolicyEndsTheWarning() throws {
    let machines = try TwoMachines()
    try enrolWhileThePolicyIsRaised(machines)
    try machines.run("keygate secret policy touch; keygate sync folder")
    try machines.run("b keygate sync folder").ends(0, "policy is now touch. It was verify")
    #expect(try !machines.run("keygate list; b keygate list").out.contains("no PIN"))
  }

  @Test func joiningAgainWithTheRecoveryKeyTakesTheTouchIdentityOut() throws {
    let machines = try TwoMachines()
    try enrolWhileThePolicyIsRaised(machines)
    machines.key.unplug()
    try machines.run("keygate secret recover --keep recovery.txt; keygate doctor")
    #expect(try touchIdentities(of: machines) == "")
  }

  @Test func aLoweredPolicyThatLosesLeavesNoTouchIdentityBehind() throws {
    let machines = try TwoMachines(policy: "verify")
    try machines.run(
      "keygate secret policy touch; b keygate secret policy verify; b keygate sync folder; keygate sync folder"
    )
    #expect(try touchIdentities(of: machines) == "")
    try machines.desk.shell("keygate secret get X", touches: 1, of: machines.key)
    #expect(machines.key.pinCount == 1)
  }

  @Test func aFlawInFirmwareThatOneMachineFoundIsKnownOnTheOther() throws {
    let machines = try TwoMachines()
    try machines.desk.enroll("old") {
      VirtualKey.Profile.solo3.apply(to: &$0)
      $0.pin = "1234"
    }
    try machines.run("keygate sync folder; b keygate sync folder; keygate secret policy verify")
    try machines.run("keygate sync folder; b keygate sync folder; b keygate list").ends(
      0, "opens with no PIN")
  }

  @Test func aKeyThatASyncRemovesLeavesNoGraceWindowOpen() throws {
    let machines = try TwoMachines()
    let spare = try machines.desk.enroll("spare")
    spare.unplug()
    try machines.run(
      "keygate sync folder; b keygate sync folder; b keygate remove spare; b keygate sync folder")
    try machines.desk.home.settings("grace = 5m")
    let shell = try Shell(at: machines.desk, with: machines.key)
    #expect(try shell.touches("keygate exec true") == 1 && shell.touches("keygate exec true") == 0)
    try machines.run("keygate sync folder").ends(0, "Removed here", "still opens older copies")
    #expect(try shell.touches("keygate exec true") == 1)
  }
}
