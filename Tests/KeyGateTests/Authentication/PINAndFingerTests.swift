import KeyGate
import KeyGateSimulator
import KeyGateStore
import Testing

/// Which key gets a PIN, when a finger serves instead, and what each failure costs.
@Suite(.timeLimited) struct PINAndFingerTests {
  let desk: SimulatedDesk
  init() throws { desk = try SimulatedDesk() }

  @discardableResult
  private func verify() async throws -> Approval { try await desk.unlock(.verify) }

  @Test(arguments: [VirtualKey.Kind.ctap20, .ctap21])
  func thePINVerifies(kind: VirtualKey.Kind) async throws {
    let key = try await desk.enroll {
      $0.kind = kind
      $0.pin = "pässword"
    }
    #expect(try await verify().isVerified)
    #expect(key.pinCount == 1 && key.touchCount == 1)
  }

  @Test func aCredentialsPolicyIsTheLeastThatItAccepts() async throws {
    try await desk.enroll(policy: .verify) { $0.pin = "1234" }
    #expect(desk.pinRequests.count == 1)
    #expect(try await desk.unlock(.touch).isVerified)
    var context = desk.context
    context.pinProvider = nil
    await fails(.pinUnavailable) {
      try await context.evaluatePolicy(.touch, localizedReason: "test")
    }
  }

  @Test func aKeySwappedInUnnoticedGetsNoPIN() async throws {
    let key = try await desk.enroll { $0.pin = "1234" }
    desk.answerPIN { _ in
      key.configuration.seed = "another key behind the same node"
      return "1234"
    }
    await fails(.keyNotEnrolled, "not enrolled") { try await verify() }
    #expect(key.pinCount == 0)
  }

  @Test func triesThatAnotherProgramSpentWhileTypingStillProtectTheLastTwo() async throws {
    let key = try await desk.enroll { $0.pin = "1234" }
    desk.answerPIN { _ in
      key.pinTriesLeft = 2
      return "1234"
    }
    await fails(.pinTriesLow, "2 PIN tries left") { try await verify() }
    #expect(key.pinCount == 0)
  }

  @Test func theApprovingKeysPINIsNeverSentToTheNewKey() async throws {
    try await desk.enroll(policy: .verify) { $0.pin = "1111" }
    let spare = desk.plug { $0.pin = "2222" }
    desk.answerPIN { $0.keyName == "main" ? "1111" : "2222" }
    try await desk.context.enroll(name: "spare", policy: .verify)
    // A PIN that had reached the spare before its own was asked for would have cost it a try.
    #expect(desk.pinRequests.suffix(2).map(\.keyName) == ["main", "KeyGate Virtual Key"])
    #expect(desk.pinRequests.last?.triesLeft == 8)
    // One for the credential, and one for its proof.
    #expect(spare.pinCount == 2)
  }

  @Test func eachPINTroubleHasItsOwnMessage() async throws {
    try desk.home.settings("attempts = 10")
    let key = try await desk.enroll { $0.pin = "1234" }
    desk.answerPIN("0000")
    await fails(.wrongPIN, "7 PIN tries left") { try await verify() }
    await fails(.wrongPIN, "6 PIN tries left") { try await verify() }
    let third = await fails(.pinBlockedUntilReplug, "5 PIN tries left") { try await verify() }
    #expect(third?.attempts?.remaining == 7 && third?.exitStatus == 1)
    #expect(desk.pinRequests.count == 3)
    let fourth = await fails(.pinBlockedUntilReplug) { try await verify() }
    #expect(fourth?.attempts == nil && fourth?.exitStatus == 4)
    key.replug()
    key.clearRecord()
    key.configuration.forcePINChange = true
    await fails(.pinChangeRequired, "keygate pin change") { try await verify() }
    key.configuration.forcePINChange = false
    key.pinTriesLeft = 0
    await fails(.pinBlocked, "for good", "fido2-token -R") { try await verify() }
    key.configuration.pin = nil
    await fails(.pinNotSet, "keygate pin set") { try await verify() }
    #expect(try await desk.attemptsLeft == 7)
    #expect(key.pinCount == 0)
  }

  @Test(arguments: ["", "123", String(repeating: "x", count: 64)])
  func anImpossiblePINCostsNoTry(pin: String) async throws {
    let key = try await desk.enroll { $0.pin = "1234" }
    desk.answerPIN(pin)
    await fails(.pinMalformed) { try await verify() }
    #expect(try await desk.attemptsLeft == 3)
    #expect(key.pinCount == 0)
  }

  @Test func aTouchChoosesWhichOfSeveralKeysGetsThePIN() async throws {
    let first = try await desk.enroll("first") { $0.pin = "1111" }
    let second = try await desk.enroll("second") { $0.pin = "2222" }
    for key in [first, second] { key.configuration.touch = .manual }
    desk.answerPIN("1111")
    async let approval = verify()
    try await waitUntil("both blinking") { first.isBlinking && second.isBlinking }
    first.configuration.touch = .now
    #expect(try await approval.keyName == "first")
    #expect(first.pinCount == 1 && second.pinCount == 0)
  }

  @Test(arguments: [VirtualKey.Kind.ctap20, .ctap21])
  func verifyTriesTheFingerThenThePINAndFingerprintNeverFallsBack(kind: VirtualKey.Kind)
    async throws
  {
    let key = try await desk.enroll {
      $0.kind = kind
      $0.pin = "1234"
      $0.fingerprint = .match
    }
    try await verify()
    #expect(desk.progress.contains { $0.message.contains("finger on the key's sensor") })
    try await desk.unlock(.fingerprint)
    #expect(key.pinCount == 0)
    for finger in [VirtualKey.Fingerprint.miss, .blocked] {
      key.configuration.fingerprint = finger
      key.clearRecord()
      if finger == .miss {
        let error = await fails(.fingerprintMismatch, "not recognised") {
          try await desk.unlock(.fingerprint)
        }
        #expect(error?.attempts?.remaining == 2)
      } else {
        let error = await fails(.fingerprintBlocked, "blocked") {
          try await desk.unlock(.fingerprint)
        }
        #expect(error?.attempts == nil)
      }
      #expect(key.pinCount == 0)
      #expect(try await verify().isVerified)
      #expect(desk.progress.contains(.pin))
    }
  }

  @Test func aKeyThatCannotMeetThePolicySaysWhy() async throws {
    let key = try await desk.enroll { $0.kind = .u2f }
    await fails(.policyUnsupported, "U2F only") { try await verify() }
    key.configuration.kind = .ctap21
    await fails(.policyUnsupported, "no fingerprint sensor") { try await desk.unlock(.fingerprint) }
    #expect(key.touchCount == 0)
  }

  @Test(arguments: [true, false]) func alwaysUvWorks(fromTheStart: Bool) async throws {
    let key = try await desk.enroll {
      $0.pin = "1234"
      $0.alwaysUv = fromTheStart
    }
    key.configuration.alwaysUv = true
    #expect(try await desk.unlock().isVerified)
  }

  @Test func aKeyThatHidesItsCredentialGetsThePINOnlyAfterATouch() async throws {
    let key = try await desk.enroll {
      $0.pin = "1234"
      $0.credProtect = .forcesLevel3
    }
    #expect(try await desk.context.availability().obstacle == nil)
    await fails(.alreadyEnrolled, "already enrolled as \"main\"") {
      try await desk.context.enroll()
    }
    let twin = desk.plug {
      $0.pin = "9999"
      $0.credProtect = .forcesLevel3
      $0.touch = .manual
    }
    key.clearRecord()
    #expect(try await desk.unlock().isVerified)
    #expect(key.pinCount == 1 && twin.pinCount == 0)
  }

  @Test func anotherKeysWeakerPolicyLetsNoPINStandInForAHiddenCredentialsFinger() async throws {
    let spare = try await desk.enroll("spare") {
      $0.pin = "1234"
      $0.credProtect = .forcesLevel3
    }
    let key = try await desk.enroll("main", policy: .fingerprint) {
      $0.pin = "1234"
      $0.credProtect = .forcesLevel3
      $0.fingerprint = .match
    }
    spare.unplug()
    #expect(try await desk.unlock().keyName == "main")
    key.configuration.fingerprint = .miss
    await #expect(throws: KeyGateError.self) { try await desk.unlock() }
  }

  @Test func aKeyThatNeedsItsPINToEnrolUnlocksByTouch() async throws {
    let key = try await desk.enroll {
      $0.pin = "1234"
      $0.makeCredUvNotRqd = false
    }
    #expect(try await !desk.unlock().isVerified)
    #expect(key.pinCount == 0)
  }
}
