import KeyGate
import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// Which keys open the vault.
@Suite(.timeLimited, .needs("age")) struct VaultReaderTests {
  let desk: SimulatedDesk
  init() throws { desk = try SimulatedDesk() }

  private func get() async throws -> String {
    try await desk.context.vault.get("A", localizedReason: "test").unprotectedText
  }

  private func set(_ value: String) async throws {
    try await desk.context.vault.set("A", to: SecretBytes(value))
  }

  @Test(arguments: [VirtualKey.Kind.ctap20, .ctap21])
  func theDefaultPolicyIsVerifyWhereTheKeyCan(kind: VirtualKey.Kind) async throws {
    let key = try await desk.enroll {
      $0.kind = kind
      $0.pin = "1234"
    }
    try await desk.makeVault(["A": "value"])
    key.configuration.pin = "changed"
    await fails(.wrongPIN, "Wrong PIN") { try await get() }
    desk.answerPIN("changed")
    #expect(try await get() == "value")
  }

  @Test func aFingerprintVaultTakesNoPIN() async throws {
    let key = try await desk.enroll {
      $0.pin = "1234"
      $0.fingerprint = .match
    }
    try await desk.makeVault(["A": "value"], policy: .fingerprint)
    key.configuration.fingerprint = .miss
    await fails(.fingerprintMismatch, "not recognised") { try await get() }
    #expect(key.pinCount == 0)
  }

  @Test func aPINSetLaterLosesNothingEvenUnderAStrongerPolicy() async throws {
    let key = try await desk.enroll()
    try await desk.makeVault(["A": "value"])
    key.configuration.pin = "1234"
    #expect(try await get() == "value")
    desk.answerPIN("1234")
    try desk.home.settings("policy = verify")
    #expect(try await get() == "value")
    #expect(key.pinCount == 1)
  }

  @Test func alwaysUvNamesBothWaysBackAndBothWork() async throws {
    let key = try await desk.enroll { $0.pin = "1234" }
    let recoveryKey = try await desk.makeVault(["A": "value"], policy: .touch)
    key.configuration.alwaysUv = true
    await fails(
      .vaultOutOfReach, "alwaysUv", "keygate pin always off", "keygate secret recover"
    ) { try await get() }
    key.configuration.alwaysUv = false
    #expect(try await get() == "value")
    key.configuration.alwaysUv = true
    try await desk.context.vault.recover(with: recoveryKey)
    #expect(try await get() == "value")
    key.configuration.alwaysUv = false
    #expect(try await get() == "value")
  }

  @Test func aSpareInADrawerOpensSecretsAddedLater() async throws {
    let key = try await desk.enroll()
    try await desk.makeVault()
    let spare = try await desk.enroll("spare") { $0.pin = "1234" }
    spare.unplug()
    try await set("value")
    key.unplug()
    spare.replug()
    #expect(try await get() == "value")
  }

  @Test func editingTheKeysFileAddsNoReader() async throws {
    let key = try await desk.enroll()
    let intruder = try await desk.enroll("intruder")
    intruder.unplug()
    try await desk.makeVault(["A": "value"])
    key.unplug()
    intruder.replug()
    await fails(.vaultOutOfReach, "has not been added") { try await get() }
    let keys = try desk.home.read(Home.keys)
    let claim = #""name" : "intruder", "vault": {"policy": "touch", "verified": false}"#
    try desk.home.write(Home.keys, keys.replacing(#""name" : "intruder""#, with: claim))
    intruder.unplug()
    key.replug()
    try await set("newer")
    await fails(.conflict, "last key") { try await desk.context.removeKey("main") }
    key.unplug()
    intruder.replug()
    await fails(.storeUnreadable) { try await get() }
  }

  @Test(arguments: [
    "", "a b", "é", #"a age1intruder\nreader b"#, String(repeating: "A", count: 256),
  ])
  func anEditedKeyIDNeverReachesTheVault(id: String) async throws {
    try await desk.enroll()
    let edited = try desk.home.read(Home.keys).replacing(
      /"id" : ".{12}"/, with: #""id" : "\#(id)""#)
    try desk.home.write(Home.keys, edited)
    await fails(.storeUnreadable, "keys.json") { try await desk.makeVault() }
    #expect(!desk.home.has(Home.vault))
  }

  @Test(arguments: [true, false])
  func removingAKeyShutsItOutButNeverTheLast(approvesItself: Bool) async throws {
    let key = try await desk.enroll()
    try await desk.makeVault(["A": "value"])
    await fails(.conflict, "last key") { try await desk.context.removeKey("main") }
    let spare = try await desk.enroll("spare")
    let keysBefore = try desk.home.bytes(Home.keys)
    (approvesItself ? spare : key).unplug()
    #expect(try await desk.context.removeKey("main").rewroteVault)
    key.unplug()
    spare.replug()
    #expect(try await get() == "value")
    try desk.home.write(Home.keys, keysBefore)
    spare.unplug()
    key.replug()
    await fails(.storeUnreadable, "did not open") { try await get() }
  }

  @Test(.needsDesk, .needs("strace"), arguments: 1...12)
  func removingAKeyWhoseJoiningWasCutShortTakesItOutOfTheVault(write: Int) throws {
    let desk = try Desk()
    let main = try desk.enroll()
    let spare = try desk.enroll("spare")
    spare.unplug()
    try desk.makeVault()
    main.unplug()
    spare.replug()
    let kill = "\(repository)/Tests/WholeProduct/Scripts/bin/killed-at-write \(write)"
    try desk.shell("\(kill) keygate secret recover --keep recovery.txt")
    spare.unplug()
    main.replug()
    try desk.run("remove", "spare").ends(0)
    let readers = try desk.shell("age -d -i recovery.txt \(Home.vault) | grep ^reader").ends(0).out
    #expect(readers.split(separator: "\n").count { !$0.contains("dropped") } == 1)
  }

  @Test func aRemovedKeyThatACrashLeftUnmarkedOpensNoLaterSecret() async throws {
    let key = try await desk.enroll()
    let spare = try await desk.enroll("spare")
    spare.unplug()
    try await desk.makeVault()
    let unmarked = try desk.home.bytes(Home.keys)
    spare.replug()
    try await desk.context.vault.addKey()
    let marked = try desk.home.bytes(Home.keys)
    try desk.home.write(Home.keys, unmarked)
    spare.unplug()
    try await desk.context.removeKey("spare")
    try await set("value")
    try desk.home.write(Home.keys, marked)
    key.unplug()
    spare.replug()
    await fails(.storeUnreadable, "did not open") { try await get() }
  }

  @Test func aKeyWithoutHMACSecretIsRefusedAndStillGates() async throws {
    let plain = try await desk.enroll("plain") { $0.hmacSecret = false }
    await fails(.secretsUnsupported, "no hmac-secret") { try await desk.makeVault() }
    let key = try await desk.enroll()
    try await desk.makeVault(["A": "value"])
    plain.unplug()
    desk.plug { $0.kind = .u2f }
    #expect(try await desk.context.enroll(name: "old").vaultObstacle?.code == .secretsUnsupported)
    key.unplug()
    await fails(.secretsUnsupported, "no hmac-secret") { try await get() }
    #expect(try await desk.unlock().keyName == "old")
  }
}

/// What the commands print about the keys that open the vault.
@Suite(.timeLimited, .needsDesk, .needs("age")) struct VaultReaderCommandTests {
  let desk: Desk
  init() throws { desk = try Desk() }

  private func get() throws -> Outcome { try desk.run("secret", "get", "A") }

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

  @Test func thePolicyFlagsApplyToTheVault() throws {
    let key = try desk.enroll { $0.pin = "1234" }
    try desk.makeVault(["A": "value"], "--policy", "touch")
    #expect(key.pinCount == 0)
    try desk.run("secret", "get", "A", "--policy", "verify").ends(0, "value")
    #expect(key.pinCount == 1)
    key.configuration.touch = .decline
    #expect(try get().ends(1, "declined").out == "")
  }

  @Test func enrolAndRemoveSayWhatTheyMeanForTheVault() throws {
    try desk.enroll()
    try desk.makeVault()
    try desk.enroll("spare").unplug()
    try desk.run("remove", "spare").ends(0, "older copies")
    try desk.plug { $0.kind = .u2f }
    try desk.run("enroll").ends(0, "not added to the vault", "no hmac-secret")
  }
}
