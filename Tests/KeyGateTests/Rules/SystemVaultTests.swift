import Glibc
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk, .needsRoot, .needs("age")) struct SystemVaultTests {
  let machine: RuleMachine
  var key: VirtualKey { machine.key }

  private let store = "--system --user alice"

  init() throws {
    machine = try RuleMachine()
    try machine.allow("show", script: #"echo "$TOKEN" | rev"#)
  }

  @Test func theUsualCommandsChangeWhatARuleGets() throws {
    try machine.store("prod/token", "second")
    try machine.run("keygate run show").ends(0, "dnoces")
    try machine.asRoot("keygate secret undo prod/token \(store)")
    try machine.asRoot("SUDO_USER=alice keygate secret get prod/token --system").ends(
      0, RuleMachine.token)
    try machine.asRoot("keygate secret policy verify \(store)")
    try machine.run("keygate run show").ends(125, "PIN")
    #expect(!machine.desk.home.has(Home.vault))
  }

  @Test func itsOwnerCannotReadItWithoutRoot() throws {
    try machine.run("keygate secret get prod/token --system").ends(1, "Only root")
    try machine.run("cat /var/lib/keygate/61001.secrets.age").ends(1, "Permission denied")
  }

  @Test func aSecretThatCannotBeAVariablePointsToThisVault() throws {
    try machine.store("prod/token", "a\0b")
    try machine.run("keygate run show").ends(125, "`sudo keygate secret set --system prod/token`")
  }

  @Test func aSpareOpensIt() throws {
    let spare = try machine.desk.plug()
    try machine.asRoot("keygate enroll \(store) --name spare")
    key.unplug()
    spare.clearRecord()
    try machine.run("keygate run show").ends(0, String(RuleMachine.token.reversed()))
    #expect(spare.touchCount == 1)
  }

  @Test func theRecoveryKeyBringsItBackAfterTheOnlyKeyIsLost() throws {
    key.unplug()
    try machine.desk.plug()
    try machine.asRoot("cat >/run/recovery", input: machine.recoveryKey)
    try machine.asRoot("keygate reset \(store) --yes && keygate enroll \(store)")
    try machine.asRoot("keygate secret recover /run/recovery \(store) --yes")
    try machine.run("keygate run show").ends(0, String(RuleMachine.token.reversed()))
  }
}
