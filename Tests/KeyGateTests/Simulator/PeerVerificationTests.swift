import Foundation
import KeyGateSimulator
import Testing

@Suite(.timeLimited, .needsDesk, .needs("fido2-token", "fido2-cred", "fido2-assert"))
struct PeerVerificationTests {
  @Test(arguments: [
    (VirtualKey.Kind.ctap20, VirtualKey.PINProtocol.one), (.ctap21, .one), (.ctap21, .two),
  ])
  func aPINIsSetChangedAndUsed(kind: VirtualKey.Kind, version: VirtualKey.PINProtocol) async throws
  {
    let bench = try PeerBench {
      $0.kind = kind
      $0.pinProtocols = [version]
    }
    #expect(
      try await bench.run(["fido2-token", "-S", bench.node], typing: ["1234", "1234"]).status == 0)
    #expect(bench.key.configuration.pin == "1234")
    let change = try await bench.run(
      ["fido2-token", "-C", bench.node], typing: ["1234", "sésame", "sésame"])
    #expect(change.status == 0)
    let credential = try await bench.enroll(pin: "sésame")
    #expect(
      try await bench.verifies(bench.assert(credential, ["-v"], pin: "sésame"), credential, ["-v"]))
  }

  @Test func wrongPINsBlockUntilReplugAndThenForGood() async throws {
    let bench = try PeerBench { $0.pin = "1234" }
    let credential = try await bench.enroll()
    func attempt(_ pin: String, gives error: String, leaving tries: Int) async throws {
      #expect(try await bench.assert(credential, ["-v"], pin: pin).err.contains(error))
      let info = try await bench.run(["fido2-token", "-I", bench.node])
      #expect(info.lines.contains("pin retries: \(tries)"))
    }
    try await attempt("0000", gives: "PIN_INVALID", leaving: 7)
    try await attempt("0000", gives: "PIN_INVALID", leaving: 6)
    try await attempt("0000", gives: "PIN_AUTH_BLOCKED", leaving: 5)
    try await attempt("1234", gives: "PIN_AUTH_BLOCKED", leaving: 5)
    bench.key.replug()
    #expect(try await bench.assert(credential, ["-v"], pin: "1234").status == 0)
    #expect(bench.key.pinTriesLeft == 8)
    bench.key.pinTriesLeft = 1
    try await attempt("0000", gives: "PIN_BLOCKED", leaving: 0)
    bench.key.replug()
    try await attempt("1234", gives: "PIN_BLOCKED", leaving: 0)
    #expect(bench.key.pinCount == 7)
  }

  @Test func aForcedChangeNeedsANewPINThatIsLongEnough() async throws {
    let bench = try PeerBench {
      $0.pin = "123456"
      $0.forcePINChange = true
      $0.minPINLength = 6
    }
    let credential = try await bench.enroll()
    #expect(try await bench.assert(credential, ["-v"], pin: "123456").err.contains("POLICY"))
    for (new, status) in [("12345", 1), ("123456", 1), ("654321", 0)] as [(String, Int32)] {
      let change = try await bench.run(
        ["fido2-token", "-C", bench.node], typing: ["123456", new, new])
      #expect(change.status == status)
    }
    #expect(try await bench.assert(credential, ["-v"], pin: "654321").status == 0)
  }

  @Test func aKeyCanDemandItsPIN() async throws {
    let bench = try PeerBench {
      $0.pin = "1234"
      $0.makeCredUvNotRqd = false
    }
    let credential = try await bench.enroll(pin: "1234")
    #expect(bench.key.pinCount == 1)
    #expect(try await bench.assert(credential).status == 0)
    bench.key.configuration.alwaysUv = true
    #expect(try await bench.assert(credential).err.contains("PIN_REQUIRED"))
    #expect(try await bench.assert(credential, ["-t", "up=false"]).status == 0)
  }

  @Test(arguments: [
    (VirtualKey.Kind.ctap21, ["UV_INVALID", "UV_INVALID", "UV_BLOCKED", "UV_BLOCKED"]),
    (.ctap20, ["OPERATION_DENIED", "OPERATION_DENIED", "PIN_REQUIRED", "PIN_REQUIRED"]),
  ])
  func aFingerMatchesMissesAndBlocks(kind: VirtualKey.Kind, errors: [String]) async throws {
    let bench = try PeerBench { $0.kind = kind }
    let credential = try await bench.enroll()
    let finger = ["-t", "uv=true"]
    bench.key.configuration.pin = "1234"
    bench.key.configuration.fingerprint = .match
    bench.key.clearRecord()
    #expect(try await bench.verifies(bench.assert(credential, finger), credential, ["-p", "-v"]))
    #expect(bench.key.touchCount == 1)
    bench.key.configuration.fingerprint = .miss
    for error in errors {
      #expect(try await bench.assert(credential, finger).err.contains(error))
    }
    #expect(try await bench.assert(credential, ["-v"], pin: "1234").status == 0)
    #expect(bench.key.fingerprintTriesLeft == 3)
    bench.key.configuration.fingerprint = .neverPresented
    bench.key.configuration.touchTimeout = .milliseconds(20)
    #expect(try await bench.assert(credential, finger).err.contains("ACTION_TIMEOUT"))
  }
}
