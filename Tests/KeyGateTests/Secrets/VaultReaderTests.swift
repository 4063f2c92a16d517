import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.needsDesk, .needs("age")) struct VaultReaderTests {
  let desk: Desk
  init() throws { desk = try Desk() }

  private func get() throws -> Outcome { try desk.run("secret", "get", "A") }

  @Test(arguments: [VirtualKey.Kind.ctap20, .ctap21]) func theDefaultPolicyIsVerifyWhereTheKeyCan(
    kind: VirtualKey.Kind
  ) throws {
    let key = try desk.enroll { ($0.kind, $0.pin) = (kind, "1234") }
    try desk.makeVault(["A": "value"])
    key.configuration.pin = "changed"
    try get().ends(1, "Wrong PIN")
    try desk.answerPIN("changed")
    try get().ends(0, "value")
  }

  @Test func aFingerprintVaultTakesNoPIN() throws {
    let key = try desk.enroll { ($0.pin, $0.fingerprint) = ("1234", .match) }
    try desk.makeVault(["A": "value"], "--policy", "fingerprint")
    key.configuration.fingerprint = .miss
    #expect(try get().ends(1, "not recognised").out == "" && key.pinCount == 0)
  }

  @Test func aPINSetLaterLosesNothingEvenUnderAStrongerPolicy() throws {
    let key = try desk.enroll()
    try desk.makeVault(["A": "value"])
    key.configuration.pin = "1234"
    try get().ends(0, "value")
    try desk.answerPIN("1234")
    try desk.run("secret", "get", "A", "--policy", "verify").ends(0, "value")
    #expect(key.pinCount == 1)
  }

  @Test func alwaysUvNamesBothWaysBackAndBothWork() throws {
    let key = try desk.enroll { $0.pin = "1234" }
    try desk.makeVault(["A": "value"], "--policy", "touch")
    key.configuration.alwaysUv = true
    try get().ends(4, "alwaysUv", "fido2-token -D -u /dev/hidraw0", "keygate secret recover")
    key.configuration.alwaysUv = false
    try get().ends(0, "value")
    key.configuration.alwaysUv = true
    try desk.run("secret", "recover", "recovery.txt").ends(0)
    try get().ends(0, "value")
    key.configuration.alwaysUv = false
    try get().ends(0, "value")
  }

  @Test func aSpareInADrawerOpensSecretsAddedLater() throws {
    let key = try desk.enroll()
    try desk.makeVault()
    let spare = try desk.enroll("spare") { $0.pin = "1234" }
    spare.unplug()
    try desk.run("secret", "set", "A", input: "value").ends(0)
    key.unplug()
    spare.replug()
    try get().ends(0, "value")
  }

  @Test func initNamesTheKeysThatAddKeyThenAdds() throws {
    let key = try desk.enroll()
    let spare = try desk.enroll("spare")
    spare.unplug()
    try desk.run("secret", "init").ends(
      0, "AGE-SECRET-KEY-1", "\"spare\" cannot open the vault yet")
    try desk.run("secret", "set", "A", input: "value").ends(0)
    let adding = try desk.onTerminal("secret", "add-key").awaits("Plug in \"spare\"")
    key.unplug()
    spare.replug()
    try adding.wait().ends(0, "\"spare\" now opens the vault")
    try get().ends(0, "value")
  }

  @Test func editingTheKeysFileAddsNoReader() throws {
    let key = try desk.enroll()
    let intruder = try desk.enroll("intruder")
    intruder.unplug()
    try desk.makeVault(["A": "value"])
    key.unplug()
    intruder.replug()
    try get().ends(4, "has not been added")
    let keys = try desk.home.read(Home.keys)
    let claim = #""name" : "intruder", "vault": {"policy": "touch", "verified": false}"#
    try desk.home.write(Home.keys, keys.replacing(#""name" : "intruder""#, with: claim))
    intruder.unplug()
    key.replug()
    try desk.run("secret", "set", "A", input: "newer").ends(0)
    try desk.run("remove", "main").ends(1, "last key")
    key.unplug()
    intruder.replug()
    #expect(try get().ends(6).out == "")
  }

  @Test(arguments: [
    "", "a b", "é", #"a age1intruder\nreader b"#, String(repeating: "A", count: 256),
  ])
  func anEditedKeyIDNeverReachesTheVault(id: String) throws {
    try desk.enroll()
    let edited = try desk.home.read(Home.keys).replacing(
      /"id" : ".{12}"/, with: #""id" : "\#(id)""#)
    try desk.home.write(Home.keys, edited)
    try desk.run("secret", "init").ends(6, "keys.json")
    #expect(!desk.home.has(Home.vault))
  }

  @Test(arguments: [true, false]) func removingAKeyShutsItOutButNeverTheLast(approvesItself: Bool)
    throws
  {
    let key = try desk.enroll()
    try desk.makeVault(["A": "value"])
    try desk.run("remove", "main").ends(1, "last key")
    let spare = try desk.enroll("spare")
    let keysBefore = try desk.home.bytes(Home.keys)
    (approvesItself ? spare : key).unplug()
    try desk.run("remove", "main").ends(0, "older copies")
    key.unplug()
    spare.replug()
    try get().ends(0, "value")
    try desk.home.write(Home.keys, keysBefore)
    spare.unplug()
    key.replug()
    try get().ends(6, "did not open")
  }

  @Test func aRemovedKeyThatACrashLeftUnmarkedOpensNoLaterSecret() throws {
    let key = try desk.enroll()
    let spare = try desk.enroll("spare")
    spare.unplug()
    try desk.makeVault()
    let unmarked = try desk.home.bytes(Home.keys)
    spare.replug()
    try desk.run("secret", "add-key").ends(0)
    let marked = try desk.home.bytes(Home.keys)
    try desk.home.write(Home.keys, unmarked)
    spare.unplug()
    try desk.run("remove", "spare").ends(0)
    try desk.run("secret", "set", "A", input: "value").ends(0)
    try desk.home.write(Home.keys, marked)
    key.unplug()
    spare.replug()
    try get().ends(6, "did not open")
  }

  @Test func afterLosingEveryKeyTheRecoveryKeyBringsTheVaultBack() throws {
    try desk.enroll()
    try desk.makeVault(["A": "value"])
    try desk.run("reset", "--yes").ends(0, "vault is kept")
    try desk.run("enroll").ends(0, "secret recover")
    try get().ends(4, "secret recover")
    try desk.shell("age-keygen >wrong.txt; keygate secret recover wrong.txt").ends(
      6, "did not open")
    try desk.run("secret", "recover", Home.keys).ends(1, "no recovery key")
    let retyped = try desk.home.read("recovery.txt").lowercased().replacing("\n", with: " \r\n\r\n")
    try desk.home.write("retyped.txt", "\u{feff}" + retyped)
    try desk.run("secret", "recover", "retyped.txt").ends(0, "Dropped 1 key")
    try get().ends(0, "value")
  }

  @Test func noVaultIsMadeWhenItsRecoveryKeyCannotBeDelivered() throws {
    try desk.enroll()
    try desk.shell("keygate secret init >/dev/full").ends(1, "could not be written")
    try get().ends(1, "no vault yet")
  }

  @Test func aKeyWithoutHMACSecretIsRefusedAndStillGates() throws {
    let plain = try desk.enroll("plain") { $0.hmacSecret = false }
    try desk.run("secret", "init").ends(4, "no hmac-secret")
    let key = try desk.enroll()
    try desk.makeVault(["A": "value"])
    plain.unplug()
    try desk.plug { $0.kind = .u2f }
    try desk.run("enroll").ends(0, "not added to the vault", "no hmac-secret")
    key.unplug()
    try get().ends(4, "no hmac-secret")
    try desk.run("unlock").ends(0)
  }
}
