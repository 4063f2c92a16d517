import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// An account that needs its key never passes without it, until root resets the account. alice has
/// a key, bob has none, and sudo needs the password and the key.
@Suite(.timeLimited, .needsDesk, .needsPAMModule, .needs("pamtester", "nsenter", "perl"))
struct PamAccountsTests {
  private static let list = "/etc/keygate/pam-accounts"
  private static let store = "/var/lib/keygate"

  let machine: PamMachine

  init() throws {
    machine = try PamMachine()
    try machine.run("cp /etc/passwd only-root").ends(0)
    try setAccounts(["alice": 1001, "bob": 1002])
    try machine.write(["sudo": "auth required pam_unix.so nodelay"])
    try machine.run("keygate enroll --system --user alice --name blue").ends(0)
    try machine.enable("sudo").ends(0)
  }

  private func setAccounts(_ ids: [String: Int]) throws {
    let copies = ids.map { "sed 's/^root/\($0)/; s/:0:0:/:\($1):\($1):/' only-root" }
    try machine.run("{ cat only-root; \(copies.joined(separator: "; ")); } >/etc/passwd").ends(0)
  }

  private func sudo(as user: String) throws -> Outcome {
    try machine.run("echo \(PamMachine.password) | pamtester sudo \(user) authenticate")
  }

  private func passesWithThePasswordAlone(_ user: String) throws -> Bool {
    machine.key.unplug()
    defer { machine.key.replug() }
    return try sudo(as: user).status == 0
  }

  /// The key is away, so that the enrolment fails.
  private func runWhatOnceMadeTheStoreAgain() throws {
    machine.key.unplug()
    defer { machine.key.replug() }
    try machine.run(
      """
      mkdir -p /etc/keygate/rules && touch /etc/keygate/rules/other
      \(Desk.programs)/keygate-rulesd & until [ -S /run/keygate/rules.socket ]; do sleep 0.01; done
      keygate run nosuch; kill $!
      keygate pam reset alice; keygate enroll --system --user alice; keygate pam upgrade
      """)
  }

  @Test func onlyAnAccountThatNeverEnrolledPassesWithoutAKey() throws {
    #expect(try passesWithThePasswordAlone("bob") && !passesWithThePasswordAlone("alice"))
    try sudo(as: "alice").ends(0)
    try machine.run("keygate pam status").ends(0, "lists 2 accounts")
  }

  @Test(arguments: [
    "rm -r \(store)", "rm \(store)/1001.*", "rm -r \(store); mkdir -m 700 \(store)",
  ])
  func aLostStoreExcusesNobodyWhoHadAKey(loss: String) throws {
    try machine.run(loss).ends(0)
    try runWhatOnceMadeTheStoreAgain()
    #expect(try !passesWithThePasswordAlone("alice") && passesWithThePasswordAlone("bob"))
    try sudo(as: "alice").ends(1, "must use a security key", "keygate pam status")
    try machine.run("keygate pam status").ends(1, "user alice: It has lost its keys")
    try machine.run("keygate doctor --system").ends(1, "fault pam store")

    try machine.run("keygate enroll --system --user alice").ends(0)
    try sudo(as: "alice").ends(0)
  }

  @Test(arguments: ["rm -r \(store)", "rm -r \(store)/*"])
  func withTheListLostTooNobodyPassesUntilRootStartsOver(loss: String) throws {
    try machine.run("rm -rf /etc/keygate; \(loss)").ends(0)
    try runWhatOnceMadeTheStoreAgain()
    #expect(try !passesWithThePasswordAlone("alice") && !passesWithThePasswordAlone("bob"))
    try machine.run("keygate pam upgrade").ends(6, "nothing else says who must use one")
    try machine.run("keygate pam status").ends(1, "is missing")

    try machine.run("keygate pam disable --all && keygate enroll --system").ends(0)
    try machine.enable("sudo").ends(0, "Only these accounts must use a key: root.\n")
    #expect(try passesWithThePasswordAlone("bob") && !passesWithThePasswordAlone("root"))
  }

  @Test(arguments: [": >\(list)", "echo {} >\(list)", "chmod 666 \(list)", "rm \(list)"])
  func aDamagedListExcusesNobody(damage: String) throws {
    try machine.run("rm \(Self.store)/1001.*; \(damage)").ends(0)
    #expect(try !passesWithThePasswordAlone("alice"))
    try machine.run("keygate pam status").ends(1, Self.list)
  }

  @Test(arguments: ["rm \(store)/1001.*", "keygate remove blue --system --user alice"])
  func aLostListIsNotMadeAgainBehindRootsBack(loss: String) throws {
    try machine.run("\(loss) && rm -r /etc/keygate").ends(0)
    try runWhatOnceMadeTheStoreAgain()
    #expect(try !passesWithThePasswordAlone("alice") && !passesWithThePasswordAlone("bob"))
    let hint = try machine.run("keygate pam upgrade").ends(6, #""root", "alice""#).err
    try machine.run(String(hint.split(separator: "`")[1])).ends(0)
    #expect(try !passesWithThePasswordAlone("alice") && passesWithThePasswordAlone("bob"))
  }

  @Test func aFolderThatStopsTheUpgradeLeavesTheEnrolledTheirSudo() throws {
    try machine.run("rm \(Self.list) \(Self.store)/pam-accounts; chmod 775 /etc/keygate").ends(0)
    try machine.run("keygate pam upgrade").ends(6, "chmod go-w /etc/keygate")
    try sudo(as: "alice").ends(0)
    try machine.run("chmod go-w /etc/keygate; keygate pam upgrade").ends(0)
    #expect(try passesWithThePasswordAlone("bob"))
  }

  @Test func aNewAccountWithAnOldNameExcusesNobodyElse() throws {
    try setAccounts(["alicia": 1001, "alice": 2002])
    try machine.run("keygate reset --system --user alice --yes").ends(0)
    #expect(try passesWithThePasswordAlone("alice") && !passesWithThePasswordAlone("alicia"))
    try machine.run("keygate pam status").ends(1, "user alicia")
  }

  @Test func anUpgradeListsTheEnrolledForEveryLineThatIsInstalled() throws {
    try machine.write([
      "sudo": "auth required pam_unix.so nodelay\nauth required pam_keygate.so nouserok"
    ])
    try machine.run("rm \(Self.list) \(Self.store)/pam-accounts; keygate pam upgrade").ends(
      0, "root, alice")
    #expect(try machine.run("keygate pam upgrade").ends(0).out.isEmpty)
    try machine.run("rm \(Self.store)/*.json").ends(0)
    #expect(try !passesWithThePasswordAlone("alice") && passesWithThePasswordAlone("bob"))
  }

  @Test func aLineThatWasWrittenBeforeAnyoneEnrolledShutsNobodyOut() throws {
    try machine.write([
      "sudo": "auth required pam_unix.so nodelay\nauth required pam_keygate.so nouserok"
    ])
    try machine.run("rm -r \(Self.list) \(Self.store)/*; keygate pam upgrade").ends(0)
    #expect(try passesWithThePasswordAlone("bob"))
  }

  @Test func aChangedUIDIsRefusedAndNamedAndTheAdviceWorks() throws {
    try setAccounts(["alice": 2009])
    #expect(try !passesWithThePasswordAlone("alice"))
    try machine.run("keygate pam status").ends(1, "under the uid 1001", "now 2009")
    try machine.run("keygate enroll --system --user alice").ends(1, "1001.*")
    try machine.run(
      "cd \(Self.store); for f in 1001.*; do mv $f 2009${f#1001}; done; keygate pam upgrade"
    ).ends(0)
    try sudo(as: "alice").ends(0)
    try machine.run("keygate pam status").ends(0)
  }

  @Test func aChangedNameIsRefusedEvenWithTheStoreLost() throws {
    try setAccounts(["alicia": 1001])
    #expect(try !passesWithThePasswordAlone("alicia"))
    try machine.run("rm \(Self.store)/1001.*").ends(0)
    #expect(try !passesWithThePasswordAlone("alicia"))
  }

  @Test func aResetAfterAChangedUIDHoldsThroughTheNextUpgrade() throws {
    try setAccounts(["alice": 2009])
    try machine.run("keygate reset --system --user alice --yes && keygate pam upgrade").ends(0)
    #expect(try passesWithThePasswordAlone("alice"))
  }

  @Test(.needs("age")) func aNewAccountWithAnOldUIDStartsCleanAndExcusesNobodyElse() throws {
    try machine.run("keygate secret init --system --user alice --policy touch").ends(0)
    try setAccounts(["alice": 2009, "carol": 1001])
    #expect(try !passesWithThePasswordAlone("carol"))
    let flags = "--system --user carol"
    let reset = try machine.run("keygate reset \(flags) --yes").ends(0, "1001.secrets.age.former-")
    #expect(!reset.err.contains("The vault is kept"))
    #expect(try passesWithThePasswordAlone("carol") && !passesWithThePasswordAlone("alice"))
    try machine.run(
      "keygate enroll \(flags) && keygate secret init \(flags) --policy touch && keygate log \(flags) --verify"
    ).ends(0)
  }

  @Test func removingTheLastKeyExcusesNobodyAndAResetDoes() throws {
    try machine.run("keygate remove blue --system --user alice").ends(0, "PAM refuses \"alice\"")
    #expect(try !passesWithThePasswordAlone("alice"))
    try machine.run("keygate reset --system --user alice --yes").ends(0, "the password alone")
    #expect(try passesWithThePasswordAlone("alice"))
    try machine.run("keygate pam status").ends(0)
  }

  @Test(arguments: [
    "keygate remove blue", "keygate reset --yes", "rm \(store)/*.json; keygate reset --yes",
  ])
  func anOldBackupDoesNotBringARemovedKeyBack(removal: String) throws {
    try machine.write(["login": "auth required pam_keygate.so"])
    try machine.run("cp -a \(Self.store) backup; \(removal) --system --user alice").ends(0)
    try machine.run("cp -a backup/. \(Self.store); pamtester login alice authenticate").ends(1)
  }

  @Test(arguments: ["remove blue", "reset --yes"])
  func takingAKeyOutOfOneStoreNamesTheOther(command: String) throws {
    try machine.run("keygate enroll --name blue && keygate \(command)").ends(
      0, command == "remove blue" ? "still opens sudo" : "The keys for sudo", "`keygate lost`")
    try machine.run("keygate \(command) --system --user alice").ends(0, "without --system")
  }

  @Test func aListOfTheFirstVersionIsRead() throws {
    try machine.run("cp \(repository)/Tests/KeyGateTests/Fixtures/pam-accounts-1.json \(Self.list)")
    try sudo(as: "bob").ends(1, "must use a security key")
  }
}
