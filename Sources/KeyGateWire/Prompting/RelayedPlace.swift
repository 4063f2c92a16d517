import KeyGateOS
import KeyGateProof

/// A place in another process. An answer from there is only ever a yes, a no or a PIN, so every
/// error is made here.
package final class RelayedPlace: PromptPlace {
  package let kind: PlaceKind
  package var asksForConsent = false
  /// Who asks, in place of the prompt's own words.
  package var caller: String?

  private let channel: Channel
  private let cancellation: Cancellation
  /// How long the other end may take beyond the person's time, so that it can close its question.
  private let patience: Duration
  private var timeout = Duration.zero

  package init(
    _ kind: PlaceKind, over channel: Channel, patience: Duration, _ cancellation: Cancellation
  ) {
    self.kind = kind
    self.channel = channel
    self.patience = patience
    self.cancellation = cancellation
  }

  package func begin(_ prompt: Prompt) {
    timeout = prompt.timeout
    let name = caller ?? prompt.requester
    tell(.prompt(lines: prompt.linesInFull, caller: name, seconds: timeout.wholeSeconds))
  }

  package func report(_ progress: AuthenticationProgress) { tell(.progress(.init(progress))) }

  package func showWaitForConsent() {
    if kind != .desktop { tell(.awaitingApprover) }
  }

  /// The desktop is asked even where no person is, so that stopping it cannot hide a request.
  package func awaitConsent() throws {
    guard kind == .desktop else { return }
    let deadline = ContinuousClock.now + (asksForConsent ? timeout : .zero)
    let answer = try ask(.consent(asksApprover: asksForConsent), by: deadline).message
    guard answer != .yes else { return }
    throw asksForConsent ? KeyGateError.notApproved(wasRefused: answer == .no) : .cancelled
  }

  package func pin(for request: PINRequest, by deadline: ContinuousClock.Instant) throws
    -> SecretBytes?
  {
    let seconds = (deadline - .now).wholeSeconds
    let answer = try ask(
      .pin(keyName: request.keyName, triesLeft: request.triesLeft, seconds: seconds), by: deadline)
    switch answer.message {
    case .yes: return answer.secret
    case .cannotAsk: return nil
    case .unanswered: throw KeyGateError.pinTimedOut
    case .no: throw KeyGateError.cancelled
    }
  }

  package var asksForPINAgain: Bool { kind != .output }

  package func tell(_ message: PromptMessage) { try? channel.send(message) }

  /// Silence, and anything that is no answer, count as `unanswered`.
  package func ask(_ question: PromptMessage, by deadline: ContinuousClock.Instant) throws
    -> (message: PromptAnswer, secret: SecretBytes?)
  {
    do {
      try channel.send(question)
      return try channel.receive(
        oneOf: PromptAnswer.allCases, by: deadline + patience, cancellation)
    } catch is SystemError {
      try cancellation.check()
      return (.unanswered, nil)
    }
  }
}
