import Foundation
import KeyGateEngine
import KeyGateFIDO
import KeyGateModel
import KeyGateOS
import Testing

@Suite(.timeLimited) struct ProofTests {
  private struct TypingThePIN: Interaction {
    func begin(_ prompt: Prompt) {}
    func report(_ progress: AuthenticationProgress) {}
    func confirmLastTry(for: PINRequest, by: ContinuousClock.Instant) -> Bool { false }
    func pin(for: PINRequest, by: ContinuousClock.Instant) -> SecretBytes { SecretBytes("1234") }
  }

  @Test(arguments: Policy.allCases, Policy.allCases)
  func itHoldsItsCallerToTheChallengesPolicyAndTheKeys(keyPolicy: Policy, strength: Policy) throws {
    let rig = try PamRig()
    for asked in [Policy.touch, .verify] {
      let caller = Caller(
        Requester(process: getpid(), folder: []), policy: asked, timeout: .seconds(120),
        interaction: TypingThePIN(), cancellation: try Cancellation())
      let real = try Session.begin(.unlock, for: caller, on: rig.engine).approve()
      let key = KeyRecord(
        name: "blue", credential: real.key.credential, policy: keyPolicy, model: "", enrolledAt: 0)
      let again = try? Proof(
        verifying: AssertionReply(credential: nil, assertion: real.assertion, secret: nil),
        to: real.challenge, by: key, on: (real.node, real.info), strength: strength,
        ledger: Ledger(), secretSize: 0)
      let hasFlags = strength == .touch || real.facts.userVerified
      #expect((again != nil) == (hasFlags && strength >= max(asked, keyPolicy)))
    }
  }

  /// With a default, a new action would compile and sign none of its names.
  @Test func everyActionSaysWhatIsSigned() throws {
    let source = try repositoryFile("Sources/KeyGateModel/Requests/Action+Subject.swift")
    #expect(source.contains("var releasedSecrets") && !source.contains("default:"))
  }
}
