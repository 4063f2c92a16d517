import Foundation
import KeyGateOS
import KeyGateSimulator
import Testing

@Suite(.timeLimited, .needsDesk, .needs("fido2-cred", "fido2-assert"))
struct PeerCredentialTests {
  @Test(arguments: ["es256", "eddsa", "rs256"], [false, true])
  func eachAlgorithmSigns(type: String, selfAttested: Bool) async throws {
    let bench = try PeerBench {
      $0.algorithms = VirtualKey.Algorithm.allCases
      if selfAttested { $0.attestation = .packedSelf }
    }
    let credential = try await bench.enroll(type: type)
    bench.key.clearRecord()
    #expect(try await bench.verifies(bench.assert(credential), credential))
    #expect(
      bench.key.record.requests == [.initialize, .getInfo, .getAssertion(up: true, credentials: 1)])
    #expect(bench.key.touchCount == 1)
  }

  @Test func anAlgorithmThatTheKeyLacksIsRefused() async throws {
    let bench = try PeerBench { $0.algorithms = [.edDSA] }
    #expect(try await bench.make().err.contains("UNSUPPORTED_ALGORITHM"))
  }

  @Test func attestationCanBeNone() async throws {
    // fido2-cred cannot print a credential with no signature, but its log shows the reply.
    let made = try await PeerBench { $0.attestation = .none }.make(["-d"])
    #expect(made.err.contains("00 a3 01 64 6e 6f 6e 65"))
  }

  @Test func aU2FKeyRegistersAndSigns() async throws {
    let bench = try PeerBench {
      $0.kind = .u2f
      $0.touch = .after(.milliseconds(150))
    }
    let credential = try await bench.enroll()
    #expect(try await bench.verifies(bench.assert(credential), credential))
    #expect(Set(bench.key.record.commands) == [.initialize, .u2f])
    #expect(bench.key.touchCount == 2)
  }

  @Test(arguments: [(VirtualKey.Kind.ctap20, 1), (.ctap21, 0), (.u2f, 0)])
  func aForeignCredentialIsRefused(kind: VirtualKey.Kind, touches: Int) async throws {
    let owner = try PeerBench()
    let stranger = try PeerBench { $0.kind = kind }
    #expect(try await stranger.assert(owner.enroll()).err.contains("NO_CREDENTIALS"))
    #expect(stranger.key.touchCount == touches)
  }

  @Test func keysWithOneSeedAreOneKey() async throws {
    let first = try PeerBench { $0.seed = "one" }
    let credential = try await first.enroll()
    let earlier = try await first.assert(credential).peerCounter
    let second = try PeerBench { $0.seed = "one" }
    let assertion = try await second.assert(credential)
    #expect(try await second.verifies(assertion, credential))
    #expect(try assertion.peerCounter > earlier)
  }

  @Test(arguments: [
    VirtualKey.Lie.badSignature, .noPresenceFlag, .noVerificationFlag, .otherRelyingParty, .replay,
  ])
  func liesAreRefused(lie: VirtualKey.Lie) async throws {
    let bench = try PeerBench { $0.pin = "1234" }
    let credential = try await bench.enroll()
    let flags = ["-p", "-v"]
    #expect(
      try await bench.verifies(bench.assert(credential, flags, pin: "1234"), credential, flags))
    bench.key.configuration.lie = lie
    let assertion = try await bench.assert(credential, flags, pin: "1234")
    #expect(try await !bench.verifies(assertion, credential, flags))
    let isValidlySigned = lie == .noPresenceFlag || lie == .noVerificationFlag
    #expect(try await bench.verifies(assertion, credential, []) == isValidlySigned)
  }

  @Test func theCounterRisesGoesBackOrStaysAtZero() async throws {
    let bench = try PeerBench()
    let credential = try await bench.enroll()
    let first = try await bench.assert(credential).peerCounter
    #expect(try await bench.assert(credential).peerCounter > first)
    bench.key.configuration.lie = .counterGoesBack
    #expect(try await bench.assert(credential).peerCounter < first)
    bench.key.configuration.lie = nil
    bench.key.configuration.counter = .alwaysZero
    #expect(try await bench.assert(credential).peerCounter == 0)
  }

  @Test(arguments: VirtualKey.PINProtocol.allCases)
  func hmacSecretDependsOnSaltAndVerification(version: VirtualKey.PINProtocol) async throws {
    let bench = try PeerBench {
      $0.pin = "1234"
      $0.pinProtocols = [version]
    }
    let credential = try await bench.enroll(["-h"])
    let salt = PeerBench.random()
    func secret(_ salt: String, pin: String? = nil) async throws -> String? {
      let flags = ["-p", "-h"] + (pin == nil ? [] : ["-v"])
      let assertion = try await bench.assert(credential, flags, pin: pin, salt: salt)
      #expect(try await bench.verifies(assertion, credential, flags))
      return assertion.lines.dropFirst(4).first
    }
    let plain = try #require(try await secret(salt))
    #expect(Data(base64Encoded: plain)?.count == 32)
    #expect(try await secret(PeerBench.random()) != plain)
    #expect(try await secret(salt, pin: "1234") != plain)
    bench.key.configuration.pinProtocols = [version == .one ? .two : .one]
    #expect(try await secret(salt) == plain)
  }

  @Test(arguments: [VirtualKey.CredProtect.supported, .forcesLevel3])
  func protectionLevel3HidesACredentialUntilVerified(mode: VirtualKey.CredProtect) async throws {
    let bench = try PeerBench {
      $0.pin = "1234"
      $0.credProtect = mode
    }
    let made = try await bench.make(mode == .supported ? ["-c", "3"] : [])
    try #require(made.status == 0)
    let credential = PeerBench.Credential(id: made.lines[4], publicKey: "", type: "es256")
    #expect(try await bench.assert(credential).err.contains("NO_CREDENTIALS"))
    #expect(try await bench.assert(credential, ["-v"], pin: "1234").status == 0)
  }

  @Test(arguments: [(VirtualKey.Touch.decline, "OPERATION_DENIED"), (.timeOut, "ACTION_TIMEOUT")])
  func aWithheldTouchIsReported(touch: VirtualKey.Touch, error: String) async throws {
    let bench = try PeerBench()
    let credential = try await bench.enroll()
    bench.key.configuration.touch = touch
    #expect(try await bench.assert(credential).err.contains(error))
  }

  @Test func unpluggingEndsAWaitAndRepluggingBringsTheKeyBack() async throws {
    let bench = try PeerBench()
    let credential = try await bench.enroll()
    bench.key.configuration.touch = .manual
    async let waiting = bench.assert(credential)
    try #require(await Peer.blocking { bench.key.waitUntilBlinking() })
    bench.key.unplug()
    #expect(try await waiting.err.contains("FIDO_ERR_RX"))
    #expect(try await bench.run(["ls", "/sys/class/hidraw"]).lines == [])
    bench.key.configuration.touch = .now
    bench.key.replug()
    #expect(try await bench.verifies(bench.assert(credential), credential))
  }

  @Test(.needs("pamu2fcfg"), arguments: VirtualKey.Kind.allCases)
  func pamu2fcfgRegisters(kind: VirtualKey.Kind) async throws {
    let bench = try PeerBench { $0.kind = kind }
    let line = try await bench.run(["pamu2fcfg", "-u", "alice", "-o", "example.org"]).out
    #expect(line.hasPrefix("alice:") && line.contains(",es256,+presence"))
    let id = String(line.dropFirst(6).prefix { $0 != "," })
    #expect(try await bench.assert(.init(id: id, publicKey: "", type: "es256")).status == 0)
  }
}
