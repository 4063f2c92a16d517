import Glibc
import KeyGate
import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// A change to a key that opens the vault and an age file by touch alone.
@Suite(.timeLimited, .needsDesk, .needs("age")) struct KeyChangeTests {
  private static let openBoth = "keygate secret get A && age -d -j keygate file.age"
  let desk: Desk

  init() throws { desk = try Desk() }

  private func prepare(
    withVault: Bool = true, _ configure: (inout VirtualKey.Configuration) -> Void
  ) throws -> VirtualKey {
    let key = try desk.enroll(configure: configure)
    if withVault { try desk.makeVault(["A": "s3cret"], "--policy", "touch") }
    try desk.shell(
      "keygate age recipient --policy touch >recipient; echo text | age -R recipient >file.age"
    )
    .ends(0)
    key.clearRecord()
    return key
  }

  private func setPIN() throws -> Outcome {
    defer { try? desk.answerPIN("4711") }
    return try desk.onTerminal("pin", "set", columns: 200)
      .awaits("opens your vault and your age files by touch alone")
      .answer(["New PIN (": "4711", "again": "4711"]).wait()
  }

  @Test(
    arguments: VirtualKey.Profile.allCases.filter {
      !$0.isU2FOnly && ![.trezor, .trezorLocked].contains($0)
    })
  func aFirstPINShutsNothingOnAnyProfile(profile: VirtualKey.Profile) throws {
    let key = try prepare {
      profile.apply(to: &$0)
      $0.fingerprint = .noSensor
    }
    let isShut = [.picoFido, .fips].contains(profile)
    let outcome = try setPIN().ends(0, isShut ? "Carried across and checked" : "still opens")
    #expect(!outcome.screen.contains("PIN for"))
    key.replug()
    try desk.shell(Self.openBoth).ends(0, "s3crettext")
    #expect(try desk.run("age", "recipient").out == desk.home.read("recipient"))
    try desk.shell("keygate exec --age sh -c 'age -d -j keygate file.age'").ends(0, "text")
    try desk.shell("keygate log --verify && keygate doctor").ends(0)
  }

  @Test func aPicoFidoThatGotItsPINElsewhereOpensThemAfterThatPIN() throws {
    let key = try prepare(VirtualKey.Profile.picoFido.apply)
    key.configuration.pin = "4711"
    try desk.answerPIN("4711")
    for command in ["keygate secret get A", "age -d -j keygate file.age"] {
      key.replug()
      try desk.shell(command).ends(0)
      key.clearRecord()
      try desk.shell(command, touches: 1, of: key)
      #expect(key.pinCount == 0)
    }
    try desk.run("pin", "always", "off").ends(4, "does not let")
    try desk.run("pin", "always", "on").ends(0, "Carried across")
    key.replug()
    try desk.run("doctor").ends(0)
  }

  @Test func whatAnotherToolHasShutIsSaidToBeShutAndOpensAsTheHintSays() throws {
    let key = try prepare { $0.pin = "4711" }
    key.configuration.alwaysUv = true
    try desk.run("secret", "get", "A").ends(4, "keygate pin always off")
    try desk.run("pin", "always", "on").ends(0, "nothing to carry")
    #expect(key.touchCount == 0)
    try desk.shell("keygate pin always off && keygate pin always on && \(Self.openBoth)").ends(0)
  }

  @Test(arguments: [VirtualKey.Fingerprint.noSensor, .match])
  func alwaysUvGoesOnAndOffWithNothingShut(sensor: VirtualKey.Fingerprint) throws {
    let key = try prepare {
      $0.pin = "4711"
      $0.fingerprint = sensor
    }
    try desk.shell(": >asked; keygate pin always on").ends(0, "Every program", "Carried across")
    #expect(try desk.home.read("asked").split(separator: "\n").count == 1)
    #expect(key.configuration.alwaysUv)
    try desk.shell(Self.openBoth, touches: 2, of: key).ends(0, "s3crettext")
    try desk.run("doctor").ends(0)
    try desk.run("pin", "always", "ON").ends(0, "already")
    try desk.run("pin", "always", "off").ends(0)
    try desk.shell("keygate secret policy touch; unset KEYGATE_ASKPASS; \(Self.openBoth)").ends(0)
    #expect(!key.configuration.alwaysUv)
  }

  @Test func ageFilesAreCarriedWithNoVaultAndALaterOneBacksThemUp() throws {
    let key = try prepare(withVault: false) { $0.pin = "4711" }
    try desk.run("pin", "always", "on").ends(0, "opens your age files")
    try desk.shell("age -d -j keygate file.age").ends(0, "text")
    #expect(try !desk.home.read(Home.keys).contains("AGE-SECRET"))
    try desk.makeVault()
    key.unplug()
    try desk.shell("keygate age recover recovery.txt >ids && age -d -i ids file.age").ends(
      0, "text")
  }

  @Test(arguments: 1...3) func whicheverTouchIsRefusedAlwaysUvShutsNothing(touch: Int) throws {
    let key = try prepare { $0.pin = "4711" }
    key.configuration.onRequest = { [weak key] _ in
      if key?.touchCount == touch - 1 { key?.configuration.touch = .decline }
    }
    #expect(try desk.run("pin", "always", "on").status == 1)
    #expect(key.configuration.alwaysUv == (touch == 3))
    key.configuration.onRequest = nil
    key.configuration.touch = .now
    try desk.shell(Self.openBoth).ends(0, "s3crettext")
  }

  @Test func aCheckThatFailsSaysWhatWasDoneAndHowToGetBackIn() throws {
    let key = try prepare(VirtualKey.Profile.fips.apply)
    key.configuration.onRequest = { [weak key] in
      if $0 == .clientPIN(.setPIN) { key?.configuration.touch = .decline }
    }
    try setPIN().ends(1, "The key has its PIN, but", "keygate secret recover")
    key.configuration.touch = .now
    try desk.run("secret", "get", "A").ends(4, "Nothing is lost")
    try desk.shell(
      "keygate secret recover recovery.txt && keygate secret get A && keygate age recover recovery.txt | age -d -i - file.age"
    ).ends(0, "s3crettext")
  }

  @Test func aKeyThatIsPulledOutBeforeTheCheckIsWaitedFor() throws {
    let key = try prepare(VirtualKey.Profile.fips.apply)
    key.configuration.onRequest = { [weak key] in
      guard $0 == .initialize, key?.configuration.pin != nil else { return }
      key?.configuration.onRequest = nil
      key?.unplug()
    }
    let set = try desk.onTerminal("pin", "set").answer(["New PIN (": "4711", "again": "4711"])
    try set.awaits("Plug in")
    key.replug()
    try set.answer(["PIN for": "4711"]).wait().ends(0, "Carried across")
  }

  @Test func aChangeThatFailsAfterTheCarryingSaysWhatThatChanged() throws {
    let key = try prepare { $0.pin = "4711" }
    key.configuration.rewriteReply = { $0 == .other ? [0x27] : $1 }
    try desk.run("pin", "always", "on").ends(4, "does not let", "keygate secret policy touch")
  }

  @Test(arguments: [false, true]) func aFingerShutsNothing(verifiesUnasked: Bool) throws {
    let key = try prepare {
      $0.pin = "4711"
      $0.fingerprint = .notEnrolled
      $0.habits.verifiesUnasked = verifiesUnasked
    }
    try desk.run("fingerprint", "add").ends(0, verifiesUnasked ? "Carried across" : "still opens")
    try desk.shell(Self.openBoth, touches: 2, of: key).ends(0, "s3crettext")
  }

  @Test func aKeyThatOpensNothingByTouchAloneTakesNoTouch() throws {
    let key = try desk.enroll { $0.pin = "4711" }
    try desk.makeVault(["A": "s3cret"])
    try desk.shell("keygate pin always on", touches: 0, of: key)
    try desk.run("secret", "get", "A").ends(0, "s3cret")
    try desk.run("pin", "always", "maybe").ends(2, "neither on nor off")
    key.configuration.kind = .ctap20
    try desk.run("pin", "always", "off").ends(4, "does not let")
  }

  @Test func anotherMachineFollowsAsTheMessageSays() throws {
    let machines = try TwoMachines()
    try machines.run("echo text | age -r $(keygate age recipient --policy touch) >file.age")
    try machines.run("keygate sync; b keygate sync; printf one | b keygate secret set Y")
    try machines.run("keygate pin always on").ends(0, "other machines", "keygate pin always off")
    try machines.run(
      "keygate sync; keygate pin always off; b keygate sync; keygate pin always on; keygate sync")
    try machines.run("b keygate secret get X; keygate secret get Y; b age -d -j keygate file.age")
      .ends(0, "zeroonetext")
  }
}
