import KeyGateProof

/// The one protocol for showing a prompt in another process: a rule's caller, the rule's display,
/// or `keygate approve`. A running `keygate mcp` can be of an earlier release, so only add to it.
package enum PromptMessage: Codable, Sendable {
  /// What a touch is about to approve.
  case prompt(lines: [String], caller: String, seconds: Int)
  /// No key blinks until the answer is `yes`. With `asksApprover`, it must be the person's.
  case consent(asksApprover: Bool)
  /// `keygate approve` is asking the person.
  case awaitingApprover
  case progress(RelayedProgress)
  case pin(keyName: String, triesLeft: Int, seconds: Int)
  case confirmLastTry(keyName: String, triesLeft: Int, seconds: Int)
  /// One of these two ends the asking.
  case failed(RelayedError)
  case approved
}

/// The answer to a `PromptMessage` that is a question.
package enum PromptAnswer: Codable, CaseIterable, Sendable {
  /// A PIN follows a `yes` to `pin`.
  case yes
  case no
  case unanswered
  /// That end has no way to ask for a PIN.
  case cannotAsk
}

/// An `AuthenticationProgress` in a `PromptMessage`.
package enum RelayedProgress: Codable, Sendable {
  case touch, fingerprint, confirmOnKey, chooseKey, tap, tapAgain, holdCard, pin
  case insertKey(RelayedError)
  case retrying(RelayedError)
  case queued(RelayedError)
  case lockedOut(Duration)

  package init(_ progress: AuthenticationProgress) {
    self =
      switch progress {
      case .touch: .touch
      case .fingerprint: .fingerprint
      case .confirmOnKey: .confirmOnKey
      case .chooseKey: .chooseKey
      case .tap: .tap
      case .tapAgain: .tapAgain
      case .holdCard: .holdCard
      case .pin: .pin
      case .insertKey(let error): .insertKey(RelayedError(error))
      case .retrying(let error): .retrying(RelayedError(error))
      case .queued(let error): .queued(RelayedError(error))
      case .lockedOut(let remaining): .lockedOut(remaining)
      }
  }
}
