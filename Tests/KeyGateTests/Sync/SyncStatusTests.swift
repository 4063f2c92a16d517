import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk, .needs("age")) struct SyncStatusTests {
  private static let unsynced = "this machine has changes that are not synced"
  private static let unmet = "the folder has a copy that this machine has not met"

  let machines: TwoMachines

  init() throws { machines = try TwoMachines() }

  /// What `status` says of the sync, which must take no touch.
  private func state(on machine: String = "") throws -> String {
    let text = try machines.desk.shell("\(machine) keygate status", touches: 0, of: machines.key)
      .out
    return String(try #require(text.firstMatch(of: #/Sync with /.*/folder: (.*)\./#)).1)
  }

  @Test func statusFollowsBothSidesAndBareSyncMendsIt() throws {
    #expect(try state() == "up to date" && state(on: "b") == "up to date")
    try machines.run("keygate secret get X; keygate secret list")
    #expect(try state() == "up to date")
    try machines.run("keygate secret generate A; keygate status").ends(
      0, "Next: Run `keygate sync`.")
    #expect(try state() == Self.unsynced && state(on: "b") == "up to date")
    try machines.desk.shell("cd /; keygate sync", touches: 1, of: machines.key).ends(0, "/folder")
    try machines.run("b keygate secret generate B")
    #expect(try state() == "up to date" && state(on: "b") == "\(Self.unsynced), and \(Self.unmet)")
    try machines.run("b keygate status --json").ends(
      0, #""folder_readable":true,"unmet_copy":true,"unsynced_changes":true"#)
    try machines.run("b keygate sync")
    #expect(try state() == Self.unmet)
    try machines.run("keygate sync; keygate secret get B")
    #expect(try state() == "up to date" && state(on: "b") == "up to date")
  }

  @Test func aFolderThatIsGoneIsNamedAndNotMadeAgain() throws {
    try machines.run("mv folder away")
    #expect(try state() == "the folder cannot be read")
    try machines.desk.run("sync").ends(1, "the disk is mounted")
    try machines.run("mkdir folder")
    #expect(try state() == Self.unsynced)
  }

  @Test func aCopyThatWasNotMergedStaysUnmet() throws {
    try machines.run("echo junk >folder/keygate-vault-00000009-0.age; ! keygate sync")
    #expect(try state() == Self.unmet)
  }

  @Test func theFolderMustBeGivenOnceAndTheLastOneCounts() throws {
    try machines.run(
      "echo damaged >.local/state/keygate/sync.json; keygate sync other; keygate sync"
    ).ends(0, "/other")
    try machines.run("rm .local/state/keygate/sync.json")
    try machines.desk.run("sync").ends(2, "Give it once")
  }

  @Test func theRecordOfVersionOneOpens() throws {
    let sample = try repositoryFile("Tests/KeyGateTests/Fixtures/sync-1.json")
    try machines.desk.home.write(".local/state/keygate/sync.json", sample)
    try machines.run("keygate status").ends(0, "Sync with /media/stick/keygate: \(Self.unsynced)")
  }
}
