import KeyGate
import KeyGateOS

/// Asks for one request's PIN away from the terminal. A pinentry is asked again after a wrong PIN.
/// Any other program is asked once, since it may only repeat itself and use up the key's tries.
struct PINDialog {
  /// Why the last PIN did not serve.
  var problem: KeyGateError?
  private var last: Askpass.Answer?

  /// Whether a wrong PIN can be corrected.
  var asksAgain: Bool { last?.isFromPinentry == true }

  /// `heading` says what the PIN is for.
  mutating func pin(
    for request: PINRequest, under heading: [String], by deadline: ContinuousClock.Instant,
    _ cancellation: Cancellation, orThrow noProgram: KeyGateError
  ) throws -> SecretBytes {
    guard last == nil || asksAgain else {
      throw KeyGateError.pinUnavailable("it was asked for once already")
    }
    let question = Askpass.Question(
      prompt: "PIN for \(request.keyName), your security key (not your login password): ",
      request: heading, problem: problem?.messageWithAttempts)
    let answer = try Askpass.askAny(question, by: deadline, cancellation, orThrow: noProgram)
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
