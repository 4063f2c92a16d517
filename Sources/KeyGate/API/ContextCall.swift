import Glibc
import KeyGateEngine
import KeyGateModel
import KeyGateOS
import Synchronization

/// One call of a `KeyGateContext`, as the blocking core sees it.
package final class ContextCall: Interaction, Sendable {
  package let gate: Gate
  package let cancellation: Cancellation
  private let context: KeyGateContext
  private let answer = Mutex<SecretBytes?>(nil)

  init(_ context: KeyGateContext, _ gate: Gate, _ cancellation: Cancellation) {
    self.context = context
    self.gate = gate.limitingWaits(by: cancellation, timeout: context.timeout)
    self.cancellation = cancellation
  }

  package func request(_ reason: String, policy: Policy? = nil, secrets: [String] = []) throws
    -> Request
  {
    let timeout = context.timeout ?? gate.settings.timeout
    guard Settings.timeoutRange.contains(timeout) else {
      throw KeyGateError(
        .usage, "The timeout is out of range.", hint: "Use \(Settings.timeoutRange.expectation).")
    }
    var request = Request(
      policy: policy ?? gate.settings.policy, reason: reason, timeout: timeout, askedBy: getpid())
    request.patience = context.waitsForKey ? .forKey : .none
    request.secrets = secrets
    return request
  }

  package func report(_ progress: AuthenticationProgress) { context.onProgress(progress) }

  package func pin(for request: PINRequest, by deadline: ContinuousClock.Instant) throws
    -> SecretBytes
  {
    guard let provider = context.pinProvider else {
      throw KeyGateError(
        .pinUnavailable, "The key needs its PIN, and this program cannot ask for it.",
        hint: "Its developer must set `pinProvider`.")
    }
    let answered = try Cancellation()
    let task = Task.detached { [self] in
      let pin = await provider(request)
      answer.withLock { $0 = pin }
      answered.cancel()
    }
    defer { task.cancel() }
    guard try cancellation.wait(for: answered.descriptor.raw, until: deadline) else {
      throw KeyGateError.pinTimedOut
    }
    guard let pin = answer.withLock({ $0.take() }) else { throw KeyGateError.cancelled }
    return pin
  }
}
