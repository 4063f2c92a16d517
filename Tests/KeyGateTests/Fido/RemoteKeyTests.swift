import FoundationEssentials
import KeyGate
import KeyGateKeys
import KeyGateProof
import KeyGateSimulator
import KeyGateTestSupport
import Synchronization
import Testing

/// The engine takes any `Authenticator`, and trusts none.
@Suite(.timeLimited) struct RemoteKeyTests {
  let home: Home
  let key = VirtualKey { $0.pin = "1234" }

  init() async throws {
    home = try Home()
    try await context().enroll()
    key.clearRecord()
  }

  private func context(
    pin: String = "1234", tamper: @escaping @Sendable (AssertionReply) -> AssertionReply = { $0 }
  ) -> KeyGateContext {
    var context = makeContext(on: RemoteSource(key: key, tamper: tamper), home: home.path)
    context.timeout = SimulatedDesk.longTimeout
    context.pinProvider = { _ in SecretBytes(pin) }
    return context
  }

  @Test(arguments: [Policy.touch, .verify])
  func aKeyThatIsNoHIDDeviceApproves(policy: Policy) async throws {
    let approval = try await context().evaluatePolicy(policy, localizedReason: "test")
    #expect(approval.keyName == "Far key" && approval.isVerified == (policy == .verify))
    #expect(key.touchCount == 1)
  }

  @Test func itsRefusalOfAPINCostsAnAttempt() async {
    let error = await fails(.wrongPIN, "7 PIN tries left") {
      try await context(pin: "0000").evaluatePolicy(.verify, localizedReason: "test")
    }
    #expect(error?.attempts?.remaining == 2)
  }

  @Test func aFalseSignatureIsRefused() async {
    let forging = context { reply in
      var signature = reply.assertion.signature
      signature[signature.endIndex - 1] ^= 1
      let assertion = Assertion(
        authenticatorData: reply.assertion.authenticatorData, signature: signature)
      return AssertionReply(credential: reply.credential, assertion: assertion, secret: nil)
    }
    let error = await fails(.invalidAssertion) {
      try await forging.evaluatePolicy(.touch, localizedReason: "test")
    }
    #expect(error?.attempts?.remaining == 2)
  }

  @Test func aReplayedSignatureIsRefused() async throws {
    // With no counter to give it away, only the fresh challenge can.
    key.configuration.counter = .alwaysZero
    try FileManager.default.removeItem(atPath: home[Home.state])
    let recorded = Mutex<AssertionReply?>(nil)
    let replaying = context { reply in
      recorded.withLock { first in
        first = first ?? reply
        return first!
      }
    }
    try await replaying.evaluatePolicy(.touch, localizedReason: "test")
    await fails(.invalidAssertion) {
      try await replaying.evaluatePolicy(.touch, localizedReason: "test")
    }
    try await context().evaluatePolicy(.touch, localizedReason: "test")
  }
}

private func makeContext(on source: some AuthenticatorSource, home: String) -> KeyGateContext {
  KeyGateContext(source: source) { try Locations(home: home) }
}
