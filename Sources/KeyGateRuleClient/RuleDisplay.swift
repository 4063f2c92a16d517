import Glibc
import KeyGateDesktop
import KeyGateOS
import KeyGatePrompts
import KeyGateProof
import KeyGateRules
import KeyGateWire

/// `keygate rule display`. The rule service starts it as the caller's user, with a socket as its
/// stdin, to show one request in `keygate approve` and on the desktop.
package enum RuleDisplay {
  /// `reword` fits a failure's advice to the system store.
  package static func serve(signals: Cancellation, rewording reword: (KeyGateError) -> KeyGateError)
    throws
  {
    CoreDumps.forbidForGood()
    let desktop = try DesktopPrompts(signals: signals)
    guard
      let service = try? RuleChannel(Descriptor(fcntl(0, F_DUPFD_CLOEXEC, 3)), desktop.cancellation)
    else {
      throw KeyGateError(
        .usage, "Only the rule service runs this.", hint: "To see requests, run `keygate approve`.")
    }
    do {
      try service.channel.send(RuleNotice.ready(hasApprover: desktop.approver != nil))
      let prompter = Prompter([desktop, PINDialog(service.questionEnd)])
      try service.show(
        through: prompter,
        beforeConsent: { asksApprover in
          desktop.isAnsweredElsewhere = !asksApprover
          guard desktop.approver == nil else { return }
          // Now, while the notice has no thread yet that could read the environment.
          for (name, value) in SessionDisplay.environment { setenv(name, value, 1) }
        })
      desktop.end(failure: nil)
    } catch { desktop.end(failure: reword(KeyGateError(error))) }
  }
}
