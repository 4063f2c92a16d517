import Foundation
import KeyGate
import KeyGateKeys
import KeyGateOS
import KeyGateProof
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
      let real = try KeySession.begin(.unlock, for: caller, on: rig.engine).approve()
      let key = KeyRecord(
        name: "blue", credential: real.key.credential, policy: keyPolicy, model: "", enrolledAt: 0)
      let again: Void? = try? Proof.check(
        Answer(
          keyID: key.id, assertion: real.answer.assertion, strength: strength,
          node: real.answer.node),
        to: Question(real.challenge, keys: [key], ledger: Ledger()))
      let hasFlags = strength == .touch || real.facts.userVerified
      #expect((again != nil) == (hasFlags && strength >= max(asked, keyPolicy)))
    }
  }
}
