import KeyGateDesktop
import KeyGateOS
import KeyGateProof
import KeyGateStore
import KeyGateWire

/// How a request with no terminal reaches the person: a notice, and `keygate approve` if it runs.
package final class DesktopPrompts: PromptPlace {
  private static let errorLifetime = Duration.seconds(6)

  package let kind = PlaceKind.desktop
  package let approver: Approver?
  /// A request that is answered on its caller's terminal is only shown in `keygate approve`.
  package var isAnsweredElsewhere = false
  /// Fires on a signal, on the notice's Cancel button, and if `keygate approve` ends.
  package var cancellation: Cancellation { stops.cancellation }

  private let stops: CombinedCancellation
  private let button: Cancellation
  private var prompt: Prompt?
  private var notice: Notice?
  private var countdown = Countdown()

  package init(signals: Cancellation) throws {
    stops = try CombinedCancellation()
    button = try Cancellation()
    try stops.include(signals)
    try stops.include(button)
    approver = Approver(cancelling: stops)
  }

  package var asksForConsent: Bool { approver != nil && !isAnsweredElsewhere }
  package var asksForPINAgain: Bool { approver != nil }

  package func begin(_ prompt: Prompt) {
    self.prompt = prompt
    approver?.place?.begin(prompt)
  }

  package func showWaitForConsent() { show("Answer in the terminal that runs `keygate approve`.") }

  package func awaitConsent() throws {
    guard let prompt else { return }
    try approver?.show(prompt, needingConsent: asksForConsent)
  }

  package func report(_ progress: AuthenticationProgress) {
    // Only the request whose turn it is has a notice.
    if case .queued = progress { return }
    guard !countdown.isRepeat(progress) else { return }
    approver?.place?.report(progress)
    show(progress.message)
  }

  package func pin(for request: PINRequest, by deadline: ContinuousClock.Instant) throws
    -> SecretBytes?
  {
    try approver?.place?.pin(for: request, by: deadline)
  }

  package func confirmLastTry(for request: PINRequest, by deadline: ContinuousClock.Instant) throws
    -> Bool
  {
    let question = PromptMessage.confirmLastTry(
      keyName: request.keyName, triesLeft: request.triesLeft,
      seconds: (deadline - .now).wholeSeconds)
    return try approver?.place?.ask(question, by: deadline).message == .yes
  }

  /// A failure stays in the notice for a moment, unless the person caused it by cancelling.
  package func end(failure: KeyGateError?) {
    approver?.place?.tell(failure.map { .failed(RelayedError($0)) } ?? .approved)
    guard let failure, let prompt, ![.cancelled, .notApproved].contains(failure.code) else {
      notice?.end()
      return
    }
    // Where a notice has just shown the request, it would only bury the error.
    let request = notice == nil ? ["", "Request: \(prompt.summary.shortened(to: 80))"] : []
    let lastWord = Notice.Content(
      title: "Request failed", lines: [failure.messageWithAttempts, failure.hint] + request,
      lifetime: Self.errorLifetime)
    (notice ?? newNotice())?.end(leaving: lastWord)
  }

  private func newNotice() -> Notice? {
    Notice(cancelling: button, runtime: try? Locations.user().runtimeFolder())
  }

  private func show(_ title: String) {
    guard let prompt else { return }
    notice = notice ?? newNotice()
    notice?.show(
      Notice.Content(title: title, lines: prompt.lines, lifetime: prompt.timeout + .seconds(5)))
  }
}
