import Glibc
import KeyGate
import KeyGateDesktop
import KeyGateOS
import KeyGateRules

extension Run {
  /// `keygate rule display`. The rule service starts it as the caller's user, with a socket as its
  /// stdin, to show one request in `keygate approve` and on the desktop.
  func ruleDisplay() throws {
    CoreDumps.forbidForGood()
    let desktop = try DesktopPrompts(signals: holdSignals())
    guard
      let service = try? RuleChannel(Descriptor(fcntl(0, F_DUPFD_CLOEXEC, 3)), desktop.cancellation)
    else {
      throw KeyGateError(
        .usage, "Only the rule service runs this.", hint: "To see requests, run `keygate approve`.")
    }
    do {
      try service.channel.send(RuleAnswer.ready(hasApprover: desktop.approver != nil))
      try show(questionsOf: service, on: desktop)
      desktop.end(failure: nil)
    } catch { desktop.end(failure: KeyGateError(error).forSystemStore()) }
  }

  private func show(questionsOf service: RuleChannel, on desktop: DesktopPrompts) throws {
    let prompter = Prompter(nil, service.questionEnd, desktop: desktop)
    while let question = try service.nextQuestion() {
      switch question {
      case .prompt(let prompt): prompter.begin(prompt)
      case .progress(let progress): prompter.report(progress)
      case .awaitingApprover: break
      case .consent(let asksApprover):
        // Now, while the notice has no thread yet that could read the environment.
        if desktop.approver == nil {
          for (name, value) in SessionDisplay.environment { setenv(name, value, 1) }
        }
        try service.channel.send(consent(on: desktop, asksApprover: asksApprover))
      case .pin(let request, let deadline):
        service.answerPIN { try prompter.pin(for: request, by: deadline) }
      }
    }
  }

  private func consent(on desktop: DesktopPrompts, asksApprover: Bool) throws -> RuleAnswer {
    guard asksApprover else {
      desktop.announce()
      return .yes
    }
    do { try desktop.awaitConsent() } catch let error as KeyGateError {
      return error == .notApproved("was refused") ? .no : .unanswered
    }
    return .yes
  }
}
