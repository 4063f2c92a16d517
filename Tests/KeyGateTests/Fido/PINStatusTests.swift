import FoundationEssentials
import KeyGateKeys
import KeyGateOS
import KeyGateProof
import KeyGateSimulator
import Testing

/// Whether a failure costs an attempt hangs on how far its PIN got.
@Suite(.timeLimited) struct PINStatusTests {
  private static let kinds = [VirtualKey.Kind.ctap20, .ctap21]

  /// An open key with the PIN 1234, and a credential on it.
  private struct Rig {
    let key: VirtualKey
    let device: any Authenticator
    let credential: Credential

    init(_ kind: VirtualKey.Kind) throws {
      key = VirtualKey { $0.kind = kind }
      credential = try Self.makeCredential(on: key.openAuthenticator(Cancellation()), .none)
      key.configuration.pin = "1234"
      device = try key.openAuthenticator(Cancellation())
    }

    static func makeCredential(on device: any Authenticator, _ verification: Verification) throws
      -> Credential
    {
      let request = CredentialRequest(
        .es256, relyingParty: "test", excluded: [], verification: verification)
      return try device.makeCredential(request) {}
    }

    /// Returns the code that it failed with, if it did.
    func sign(pin: String?) -> KeyGateError.Code? {
      let request = AssertionRequest(
        Data([1]), credentials: [credential], needsTouch: true,
        verification: pin.map { .pin(SecretBytes($0)) } ?? .none)
      return Result { try device.getAssertion(request) {} }.failure.map { KeyGateError($0).code }
    }
  }

  @Test(arguments: kinds) func itTellsOfTheLatestRequestAlone(kind: VirtualKey.Kind) throws {
    let rig = try Rig(kind)
    #expect(rig.device.pinStatus == .notSent)
    #expect(rig.sign(pin: "0000") == .wrongPIN)
    #expect(rig.device.pinStatus == .sent)
    #expect(rig.sign(pin: "1234") == nil)
    #expect(rig.device.pinStatus == .accepted)
    #expect(rig.sign(pin: nil) == nil)
    #expect(rig.device.pinStatus == .notSent)
    #expect(rig.key.pinCount == 2)
  }

  @Test(arguments: kinds) func askingForTheTriesLeavesItAlone(kind: VirtualKey.Kind) throws {
    let rig = try Rig(kind)
    #expect(rig.sign(pin: "0000") == .wrongPIN)
    #expect(try rig.device.pinTries() == 7)
    #expect(rig.device.pinStatus == .sent)
  }

  @Test(arguments: kinds) func aRightPINIsAcceptedThoughTheTouchIsDeclined(kind: VirtualKey.Kind)
    throws
  {
    let rig = try Rig(kind)
    rig.key.configuration.touch = .decline
    #expect(rig.sign(pin: "1234") == .declined)
    #expect(rig.device.pinStatus == .accepted)
  }

  @Test(arguments: kinds) func aFailureBeforeThePINLeavesSendsNone(kind: VirtualKey.Kind) throws {
    let rig = try Rig(kind)
    rig.key.configuration.rewriteReply = { $0 == .clientPIN(.getKeyAgreement) ? [0x7f] : $1 }
    #expect(rig.sign(pin: "1234") != nil)
    #expect(rig.device.pinStatus == .notSent && rig.key.pinCount == 0)
  }

  @Test(arguments: kinds) func aRightPINWhoseAnswerIsLostIsOnlySent(kind: VirtualKey.Kind) throws {
    let rig = try Rig(kind)
    rig.key.configuration.rewriteReply = { [weak key = rig.key] in key?.pinCount == 0 ? $1 : [0] }
    #expect(rig.sign(pin: "1234") != nil)
    #expect(rig.device.pinStatus == .sent && rig.key.pinCount == 1)
  }

  @Test(arguments: kinds) func makingACredentialSetsItToo(kind: VirtualKey.Kind) throws {
    let rig = try Rig(kind)
    #expect(throws: FidoStatus.self) {
      try Rig.makeCredential(on: rig.device, .pin(SecretBytes("0000")))
    }
    #expect(rig.device.pinStatus == .sent)
    _ = try Rig.makeCredential(on: rig.device, .pin(SecretBytes("1234")))
    #expect(rig.device.pinStatus == .accepted)
  }
}
