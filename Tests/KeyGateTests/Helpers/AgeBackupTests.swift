import Glibc
import KeyGate
import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// Files for one key's age recipient, once that key is gone.
@Suite(.timeLimited, .needsDesk, .needs("age")) struct AgeBackupTests {
  static let decrypt = "age -d -j keygate file.age"
  let desk: Desk
  let main: VirtualKey

  init() throws {
    desk = try Desk()
    main = try desk.enroll { $0.pin = "1234" }
  }

  private func encrypt(policy: String) throws {
    try desk.shell(
      "echo text | age -r $(keygate age recipient --policy \(policy) | head -n 1) >file.age"
    )
    .ends(0)
  }

  private func enrollSpare() throws -> VirtualKey { try desk.enroll("spare") { $0.pin = "1234" } }

  /// What someone with the key and no PIN gets.
  private func decryptWithoutPIN(_ command: String = decrypt) throws -> Outcome {
    try desk.shell("unset KEYGATE_ASKPASS; \(command)")
  }

  private var vaultText: String {
    get throws { try desk.shell("age -d -i recovery.txt \(Home.vault)").ends(0).out }
  }

  @Test(
    arguments: [
      ("touch", "touch"), ("verify", "verify"), ("touch", "verify"), ("verify", "touch"),
    ], [true, false])
  func aSpareOpensThemAtNoWeakerAPolicy(policies: (vault: String, file: String), isSpareFirst: Bool)
    throws
  {
    try desk.makeVault([:], "--policy", policies.vault)
    let early = isSpareFirst ? try enrollSpare() : nil
    early?.unplug()
    try encrypt(policy: policies.file)
    early?.replug()
    let spare = try early ?? enrollSpare()
    if isSpareFirst, policies == ("touch", "verify") {
      try desk.run("doctor").ends(0, "age files that could be lost", "keygate age backup")
      try desk.run("age", "backup").ends(0, #"open the age files of "main""#)
    }
    #expect(try !desk.run("doctor").out.contains("could be lost"))
    main.unplug()
    try desk.run("lost", "--yes").ends(0, "The vault's copy of that identity still opens them")

    for command in [Self.decrypt, "keygate exec --age sh -c '\(Self.decrypt) && \(Self.decrypt)'"] {
      try desk.shell(command).ends(0, "text\n")
      #expect(try decryptWithoutPIN(command).out.isEmpty == (policies != ("touch", "touch")))
    }
    if policies.vault == policies.file { try desk.shell(Self.decrypt, touches: 1, of: spare) }
    // The vault's own text is all that a touch alone gives.
    #expect(try vaultText.contains("AGE-SECRET-KEY-") == (policies != ("touch", "verify")))
    try desk.run("secret", "list").ends(0, "The vault is empty")
  }

  @Test(arguments: ["touch", "verify"]) func theRecoveryKeyOpensThem(vault: String) throws {
    try encrypt(policy: "verify")
    try desk.makeVault([:], "--policy", vault)
    try desk.shell("keygate secret new-recovery >recovery.txt").ends(0)
    main.unplug()
    try desk.shell(
      "keygate age recover recovery.txt >ids && stat -c %a ids && age -d -i ids file.age"
    )
    .ends(0, "600\ntext\n")
    try desk.succeed(["reset", "--yes"])
    _ = try enrollSpare()
    try desk.run("secret", "recover", "recovery.txt", "--yes").ends(0)
    try desk.shell(Self.decrypt).ends(0, "text\n")
    #expect(try decryptWithoutPIN().out.isEmpty)
  }

  @Test func loweringTheVaultsPolicySealsThemAndASyncBringsNothingBack() throws {
    try desk.makeVault()
    let spare = try enrollSpare()
    spare.unplug()
    try encrypt(policy: "verify")
    try desk.shell("keygate sync folder && HOME=$PWD/b keygate sync folder").ends(0)
    try desk.run("secret", "policy", "touch").ends(0)
    #expect(try !vaultText.contains("AGE-SECRET-KEY-"))
    try desk.shell("printf x | HOME=$PWD/b keygate secret set X && HOME=$PWD/b keygate sync folder")
      .ends(0)
    try desk.shell("keygate sync folder && keygate sync folder").ends(0, "was up to date")
    #expect(try !vaultText.contains("AGE-SECRET-KEY-"))
    main.unplug()
    spare.replug()
    try desk.shell(Self.decrypt).ends(0, "text\n")
  }

  @Test func anotherMachineGetsTheCopyAndAStrangersFileStaysShut() throws {
    try desk.makeVault()
    let spare = try enrollSpare()
    spare.unplug()
    try encrypt(policy: "verify")
    try desk.succeed(["sync", "folder"])
    main.unplug()
    spare.replug()
    try desk.shell("export HOME=$PWD/b; keygate sync folder && \(Self.decrypt)").ends(0, "text\n")
    spare.clearRecord()
    try desk.shell("echo x | age -r $(age-keygen | age-keygen -y) | age -d -j keygate").ends(1)
    #expect(spare.touchCount == 1)
  }

  @Test func theOnlyRecoveryKeyThatOpensThemIsNotReplacedUnasked() throws {
    try desk.makeVault([:], "--policy", "touch")
    let spare = try enrollSpare()
    spare.unplug()
    try encrypt(policy: "verify")
    main.unplug()
    spare.replug()
    try desk.run("lost", "--yes").ends(0, "Only the recovery key opens them now")
    try desk.run("doctor").ends(0, "open with none of your keys")
    #expect(
      try desk.run("secret", "new-recovery").ends(1, "Only the present recovery key").out == "")
    try desk.shell("keygate secret recover --keep recovery.txt && keygate secret new-recovery >new")
      .ends(0)
    try desk.shell("\(Self.decrypt) && keygate age recover new | age -d -i - file.age").ends(
      0, "text\ntext\n")
  }

  @Test func whatALostKeyKnowsOfTheSparesFilesIsTold() throws {
    try desk.makeVault()
    _ = try enrollSpare()
    try encrypt(policy: "verify")
    main.unplug()
    try desk.run("lost", "--yes").ends(0, #"also opens the age files of "spare", even new ones"#)
  }

  @Test func withNoVaultThePersonIsTold() throws {
    try desk.run("age", "recipient").ends(0, "With no vault")
    try desk.run("doctor").ends(0, "age files that could be lost")
    _ = try enrollSpare()
    main.unplug()
    try desk.run("lost", "--yes").ends(0, "files for it alone no longer open")
  }
}
