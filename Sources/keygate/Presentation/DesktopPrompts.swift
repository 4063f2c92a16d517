import KeyGate
import KeyGateDesktop
import KeyGateEngine
import KeyGateModel
import KeyGateOS

/// How a request with no terminal reaches the person: a notice, and `keygate approve` if it runs.
final class DesktopPrompts {
  private static let errorLifetime = Duration.seconds(6)

  let approver: Approver?
  /// Fires on a signal, on the notice's Cancel button, and if `keygate approve` ends.
  var cancellation: Cancellation { stops.cancellation }

  private let stops: CombinedCancellation
  private let button: Cancellation
  private var prompt: Prompt?
  private var notice: Notice?

  init(signals: Cancellation) throws {
    stops = try CombinedCancellation()
    button = try Cancellation()
    try stops.include(signals)
    try stops.include(button)
    approver = Approver(cancelling: stops)
  }

  func begin(_ prompt: Prompt) {
    self.prompt = prompt
    approver?.tell(.step(prompt.summary))
  }

  func awaitConsent() throws {
    guard let approver, let prompt else { return }
    show("Answer in the terminal that runs `keygate approve`.")
    try approver.awaitConsent(to: prompt)
  }

  /// In place of `awaitConsent`, for a request that is answered on its caller's terminal.
  func announce() {
    if let prompt { approver?.show(prompt) }
  }

  func report(_ progress: AuthenticationProgress) {
    switch progress {
    // Only the request whose turn it is has a notice.
    case .queued: return
    case .pin: break
    case .retrying: approver?.tell(.problem(progress.message))
    default: approver?.tell(.progress(progress.message))
    }
    show(progress.message)
  }

  /// A failure stays in the notice for a moment, unless the person caused it by cancelling.
  func end(failure: KeyGateError?) {
    approver?.tell(.ended(failure: failure?.messageWithAttempts))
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
