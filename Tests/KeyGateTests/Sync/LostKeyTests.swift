import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// Two machines that share `Sync/keygate`, when keys are lost or replaced. `b keygate` runs on the second.
@Suite(.timeLimited, .needsDesk, .needs("age")) struct LostKeyTests {
  let desk: Desk
  let old: VirtualKey

  init() throws {
    desk = try Desk()
    old = try desk.enroll("old")
    try desk.makeVault(["A": "value"])
    try desk.home.script("b", #"HOME=$HOME/b exec "$@""#)
    try desk.shell("mkdir Sync; keygate sync Sync/keygate").ends(0, "The folder had no vault")
    try desk.shell("b keygate sync Sync/keygate").ends(0)
  }

  private func sync(_ machine: String = "") throws -> Outcome {
    try desk.shell("\(machine) keygate sync Sync/keygate")
  }

  private func replaceTheKey() throws -> VirtualKey {
    let new = try desk.enroll("new")
    old.unplug()
    try desk.shell("keygate remove old && keygate sync Sync/keygate").ends(0)
    return new
  }

  @Test func aMachineThatKnowsOnlyTheOldKeyIsToldToUseBoth() throws {
    let new = try replaceTheKey()
    try sync("b").ends(5, "Plug in a key that it knows too")
    new.unplug()
    old.replug()
    try sync("b").ends(1, "plug in one of those too")
    new.replug()
    try sync("b").ends(0, #"Enrolled here: "new""#, #"Removed here: "old""#)
  }

  @Test func aMachineWhoseKeysAreAllLostStartsAgainFromTheFolder() throws {
    _ = try replaceTheKey()
    try sync("b").ends(5, "run `keygate reset`, move")
    try desk.shell("b keygate reset --yes && mv b/\(Home.vault) aside").ends(0)
    try sync("b").ends(0, #"enrolled "new"."#)
    #expect(try desk.shell("b keygate secret get A").out == "value")
  }

  @Test(arguments: [true, false]) func aResetRemovesTheOtherMachinesKeyOnlyWithoutKeep(keeps: Bool)
    throws
  {
    old.unplug()
    try desk.run("reset", "--yes").ends(0)
    try desk.enroll("new")
    let recovery = try desk.run("secret", "recover", "recovery.txt", keeps ? "--keep" : "--yes")
      .ends(0)
    #expect(recovery.err.contains("Dropped") == !keeps)
    try sync().ends(0)
    #expect(try desk.keyNames == (keeps ? ["new", "old"] : ["new"]))
    old.replug()
    #expect(try sync("b").ends(0).err.contains(#"Removed here: "old""#) == !keeps)
    try desk.run("log", "--verify").ends(0, " 0 not")
  }

  @Test func aNewKeyOnAMachineWithNoVaultIsPointedToTheRecoveryKey() throws {
    old.unplug()
    try desk.plug()
    try desk.shell("rm -r .local; keygate enroll").ends(0)
    #expect(
      try !sync().ends(5, "This key does not open the vault", "recovery key").err.contains(
        "does not know"))
  }

  @Test func theFolderAndTheRecoveryKeyAloneRestoreEverything() throws {
    old.unplug()
    try desk.plug()
    try desk.shell("rm -r .local; keygate sync Sync/keygate").ends(5, "recovery key")
    try desk.shell("set -e\n" + recipe(in: "sync", containing: "secret recover")).ends(
      0, #"not enrolled here: "old""#)
    #expect(try desk.run("secret", "get", "A").out == "value")
    #expect(try desk.keyNames?.count == 1)
  }
}
