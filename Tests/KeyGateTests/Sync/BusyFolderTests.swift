import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// The folder changes while it is read, and its files arrive late or in any order.
@Suite(.timeLimited, .needsDesk, .needs("age")) struct BusyFolderTests {
  let machines: TwoMachines

  init() throws { machines = try TwoMachines() }

  private var files: [String] { namesInFolder(machines.desk.home["folder"]) }

  @Test func aCopyThatIsReplacedWhileTheKeyBlinksIsNoError() throws {
    try machines.run(
      "cp -r folder theirs; printf b | b keygate secret set B; b keygate sync theirs")
    machines.key.configuration.touch = .manual
    let sync = try machines.desk.start("sync", "folder")
    try machines.key.awaitBlink()
    try machines.run("rm folder/*.age; cp theirs/*.age folder")
    try eventually("a touch") { machines.key.touch() }
    try sync.wait().ends(0, "Changed here: B.")
  }

  @Test(.needs("strace")) func aDraftThatAnotherSyncDeletesIsWrittenAgain() throws {
    let folder = try machines.run("printf a | keygate secret set X >&2; realpath folder").out
      .trimmed
    let fault = "-P \(folder) -e trace=renameat -e inject=renameat:error=ENOENT:when=1"
    try machines.run(
      "strace -f -b execve -o trace \(fault) keygate sync folder; grep -q INJECTED trace")
    #expect(try machines.run("b keygate sync folder >&2; b keygate secret get X").out == "a")
  }

  @Test func aCopyFromBeforeARaisedPolicyOpensHoweverLateItArrives() throws {
    try machines.run(
      """
      cp -r folder theirs; printf b | b keygate secret set B; b keygate sync theirs
      keygate secret policy verify; keygate sync folder; cp theirs/*.age folder
      """)
    try machines.run("keygate sync folder").ends(0, "Changed here: B.")
  }

  @Test func aKeysFileThatArrivesBeforeItsCopyIsKept() throws {
    try machines.run(
      """
      cp -r folder theirs; b keygate secret policy verify; b keygate sync theirs
      cp theirs/*.json folder; keygate sync folder; cp theirs/*.age folder
      """)
    try machines.run("keygate sync folder").ends(0, "policy is now verify")
  }

  @Test(arguments: [".1a2b3c4d.partial", ".part"])
  func aFileThatIsStillArrivingIsLeftAlone(ending: String) throws {
    try machines.run(
      "head -c 300 folder/*.age >part; mv part folder/keygate-vault-9-0.age\(ending)")
    let before = files
    try machines.run("keygate sync folder").ends(0, "was up to date", "is still arriving")
    #expect(files == before)
  }

  @Test func aDamagedFileBringsNoNewCopy() throws {
    try machines.run("echo junk >folder/keygate-vault-9-0.age")
    let before = files
    try machines.desk.run("sync", "folder").ends(1, "was not merged")
    #expect(files == before)
  }
}
