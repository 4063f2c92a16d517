import KeyGateOS
import KeyGateProof
import KeyGateWire

/// Asks for a PIN away from the terminal. A pinentry is asked again after a wrong PIN. Any other
/// program is asked once, since it may only repeat itself and use up the key's tries.
package final class PINDialog: PromptPlace {
  package let kind = PlaceKind.dialog

  private let cancellation: Cancellation
  /// What the PIN is for.
  private var heading: [String] = []
  /// Why the last PIN did not serve.
  private var problem: KeyGateError?
  private var last: Askpass.Answer?

  package init(_ cancellation: Cancellation) { self.cancellation = cancellation }

  package var asksForPINAgain: Bool { last?.isFromPinentry == true }

  package func begin(_ prompt: Prompt) {
    heading = prompt.lines
    problem = nil
    last = nil
  }

  package func report(_ progress: AuthenticationProgress) {
    if case .retrying(let error) = progress { problem = error }
  }

  package func pin(for request: PINRequest, by deadline: ContinuousClock.Instant) throws
    -> SecretBytes?
  {
    guard last == nil || asksForPINAgain else {
      throw KeyGateError.pinUnavailable("it was asked for once already")
    }
    let question = Askpass.Question(
      prompt: "PIN for \(request.keyName), your security key (not your login password): ",
      request: heading, problem: problem?.messageWithAttempts)
    guard let answer = try Askpass.askAny(question, by: deadline, cancellation) else { return nil }
    // A script can speak pinentry's protocol too.
    if let code = problem?.code, [.wrongPIN, .pinMalformed].contains(code),
      last?.pin.matches(answer.pin) == true
    {
      throw KeyGateError(
        .pinMalformed, "That is the PIN that was just refused, so it was not sent again.",
        hint: "Try again, with the key's own PIN.")
    }
    last = answer
    return answer.pin
  }
}
