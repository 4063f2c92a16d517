import KeyGateOS
import KeyGateProof
import KeyGateWire

/// The receiving end of `PromptMessage`s: it puts another process's request to this one's places.
package struct RelayedPrompts {
  private let channel: Channel
  private let prompter: Prompter
  /// Told whether the person must consent, before the places are asked to.
  package var beforeConsent: (_ asksApprover: Bool) -> Void = { _ in }

  package init(from channel: Channel, to prompter: Prompter) {
    self.channel = channel
    self.prompter = prompter
  }

  /// Returns once the request is approved. Its failure is thrown as a `RelayedError`, and a lost
  /// connection as a `SystemError`. `idle` is called every so often while nothing comes.
  package func follow(_ cancellation: Cancellation, whileWaiting idle: () -> Void = {}) throws {
    while true {
      while try !cancellation.wait(for: channel.socket.raw, until: .now + .milliseconds(150)) {
        idle()
      }
      switch try channel.receive(PromptMessage.self, by: nil, cancellation).message {
      case .approved: return
      case .failed(let failure): throw failure
      case .prompt(let lines, let caller, let seconds):
        prompter.begin(Prompt(relaying: lines, requester: caller, timeout: Self.time(seconds)))
      case .progress(let relayed): prompter.report(relayed.progress)
      case .awaitingApprover: prompter.showWaitForConsent()
      case .consent(let asksApprover):
        beforeConsent(asksApprover)
        answer {
          try prompter.awaitConsent()
          return []
        }
      case .pin(let name, let tries, let seconds):
        let request = PINRequest(keyName: name.escaped, triesLeft: tries)
        answer { [try prompter.pin(for: request, by: .now + Self.time(seconds))] }
      case .confirmLastTry(let name, let tries, let seconds):
        let request = PINRequest(keyName: name.escaped, triesLeft: tries)
        answer {
          try prompter.confirmLastTry(for: request, by: .now + Self.time(seconds)) ? [] : nil
        }
      }
    }
  }

  /// Says yes with the secrets that `ask` gets, no for nil, or else why there is no answer. The
  /// other end then says what follows.
  private func answer(_ ask: () throws -> [SecretBytes]?) {
    do {
      let secrets = try ask()
      try? channel.send(secrets == nil ? PromptAnswer.no : .yes, secrets: secrets ?? [])
    } catch { try? channel.send(PromptAnswer(KeyGateError(error))) }
  }

  private static func time(_ seconds: Int) -> Duration {
    min(.seconds(max(seconds, 0)), Settings.timeoutRange.upperBound)
  }
}

extension PromptAnswer {
  fileprivate init(_ error: KeyGateError) {
    self =
      switch (error.code, error.cause) {
      case (.pinUnavailable, _): .cannotAsk
      case (_, .pinNotTyped), (.notApproved, nil): .unanswered
      default: .no
      }
  }
}

extension RelayedProgress {
  fileprivate var progress: AuthenticationProgress {
    switch self {
    case .touch: .touch
    case .fingerprint: .fingerprint
    case .confirmOnKey: .confirmOnKey
    case .chooseKey: .chooseKey
    case .tap: .tap
    case .tapAgain: .tapAgain
    case .holdCard: .holdCard
    case .pin: .pin
    case .insertKey(let relayed): .insertKey(relayed.error)
    case .retrying(let relayed): .retrying(relayed.error)
    case .queued(let relayed): .queued(relayed.error)
    case .lockedOut(let remaining): .lockedOut(remaining: remaining)
    }
  }
}
