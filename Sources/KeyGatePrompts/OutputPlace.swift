import Glibc
import KeyGateOS
import KeyGateProof
import KeyGateWire

/// Shows a request as lines of text, where there is no terminal.
package final class OutputPlace: PromptPlace {
  package let kind = PlaceKind.output

  private let show: ((String) -> Void)?
  private let cancellation: Cancellation
  private var timeout = Settings().timeout
  private var heading = Heading()
  private var countdown = Countdown()

  /// Each line goes to `show`, or else to stderr.
  package init(_ cancellation: Cancellation, show: ((String) -> Void)? = nil) {
    self.cancellation = cancellation
    self.show = show
  }

  package func begin(_ prompt: Prompt) {
    heading.begin(prompt)
    timeout = prompt.timeout
  }

  package func showWaitForConsent() { write(Approver.waiting) }

  package func report(_ progress: AuthenticationProgress) {
    if !countdown.isRepeat(progress) { write(progress.message) }
  }

  private func write(_ line: String) {
    let lines = heading.take() + [line]
    if let show { return lines.forEach(show) }
    let limit = WaitLimit(timeout: timeout, cancellation: cancellation)
    try? limit.write(lines.map { "keygate: \($0)\n" }.joined(), to: STDERR_FILENO)
  }
}

extension Prompter {
  /// The places of a command: its terminal or else its output, a dialog, and any `desktop`.
  package convenience init(
    on terminal: Terminal?, _ cancellation: Cancellation, desktop: DesktopPrompts? = nil,
    output show: ((String) -> Void)? = nil
  ) {
    let own: any PromptPlace =
      terminal.map { TerminalPlace($0, cancellation) } ?? OutputPlace(cancellation, show: show)
    self.init([own, desktop, PINDialog(cancellation)])
  }
}
