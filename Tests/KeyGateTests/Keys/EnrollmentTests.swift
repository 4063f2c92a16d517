import KeyGate
import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// Adding, renaming and removing keys.
@Suite(.timeLimited) struct EnrollmentTests {
  let desk: SimulatedDesk
  init() throws { desk = try SimulatedDesk() }

  @Test(arguments: VirtualKey.Attestation.allCases.indices)
  func anyAttestationAndEdDSAEnrol(index: Int) async throws {
    try await desk.enroll {
      $0.attestation = VirtualKey.Attestation.allCases[index]
      $0.algorithms = [.edDSA]
    }
    try await desk.unlock()
    #expect(try desk.home.read(Home.keys).contains("eddsa"))
  }

  @Test func aKeyThatCannotProveItselfIsNotSaved() async throws {
    desk.plug { $0.lie = .noPresenceFlag }
    await fails(.invalidAssertion, "did not verify") { try await desk.context.enroll() }
    #expect(try await desk.keyNames == [])
  }

  @Test func aDuplicateIsRefusedByNameWithNoTouch() async throws {
    let key = try await desk.enroll("work")
    await fails(.alreadyEnrolled, "already enrolled as \"work\"") {
      try await desk.context.enroll()
    }
    desk.plug()
    await fails(.conflict, "already named") { try await desk.context.enroll(name: "WORK") }
    #expect(key.touchCount == 0)
  }

  @Test func addingAndRemovingNeedAnEnrolledKeysApproval() async throws {
    let key = try await desk.enroll()
    key.unplug()
    let other = desk.plug()
    await fails(.keyNotEnrolled) { try await desk.context.enroll() }
    await fails(.keyNotEnrolled) { try await desk.context.removeKey("main") }
    key.replug()
    key.configuration.touch = .decline
    await fails(.declined) { try await desk.context.enroll() }
    await fails(.declined) { try await desk.context.removeKey("main") }
    #expect(try await desk.keyNames == ["main"])
    #expect(other.touchCount == 0)
    key.configuration.touch = .now
    try await desk.context.enroll(name: "other")
    try await desk.context.removeKey("main")
    other.unplug()
    await fails(.keyNotEnrolled) { try await desk.unlock() }
  }

  @Test(arguments: [nil, "1234"]) func aTouchChoosesAmongNewKeys(pin: String?) async throws {
    let keys = ["left", "right"].map { name in
      desk.plug {
        $0.touch = .manual
        $0.productName = Array(name.utf8)
        $0.pin = pin
        $0.makeCredUvNotRqd = false
      }
    }
    desk.answerPIN("1234")
    async let enrollment = desk.context.enroll()
    try await waitUntil("both blinking") { keys.allSatisfy(\.isBlinking) }
    keys[1].configuration.touch = .now
    #expect(try await enrollment.key.name == "right")
    try keys[0].awaitCancel()
    #expect(keys[0].pinCount == 0)
  }

  @Test func aSpareOfTheSameModelIsAskedForItsOwnPIN() async throws {
    desk.answerPIN("1234")
    for _ in 1...2 {
      desk.plug { $0.pin = "1234" }
      try await desk.context.enroll(policy: .verify)
    }
    // One for each new key, and one for the first to approve the second.
    #expect(desk.pinRequests.count == 3)
  }

  @Test func renameChecksItsNames() async throws {
    try await desk.enroll("work")
    try await desk.enroll("spare")
    let context = desk.context
    await fails(.notFound, "Did you mean \"work\"?") {
      try await context.renameKey("wrok", to: "x")
    }
    await fails(.conflict, "already named") { try await context.renameKey("work", to: "Spare") }
    await fails(.usage) { try await context.renameKey("work", to: "a\nb") }
    try await context.renameKey("work", to: "Work key")
    #expect(try await desk.keyNames == ["Work key", "spare"])
  }
}
