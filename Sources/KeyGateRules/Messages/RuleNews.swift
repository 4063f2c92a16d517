import KeyGateModel
import KeyGateOS

/// What the rule service sends to a caller, and to the display.
package enum RuleNews: Codable, Sendable {
  /// What a touch is about to approve.
  case prompt(lines: [String], caller: String, seconds: Int)
  /// To the display. No key blinks until it answers `yes`.
  case consent(asksApprover: Bool)
  /// To the caller, while `keygate approve` asks the person.
  case awaitingApprover
  case progress(RelayedProgress)
  case pin(keyName: String, triesLeft: Int, seconds: Int)

  /// One of these three ends the asking.
  case rules(RuleList)
  case failed(RelayedError)
  /// To a caller, the command's stdin, stdout and stderr follow as descriptors.
  case approved

  /// The last message after `approved`. The status is as `waitpid` gives it.
  case ended(waitStatus: Int32)
}

/// A `KeyGateError` from the service, with the status that `keygate run` exits with.
package struct RelayedError: Codable, Sendable, DescribedError {
  private let code: KeyGateError.Code
  private let message: String
  private let hint: String
  private let attemptsLeft: Int?
  private let lockout: Duration?
  package let status: Int32

  package init(_ failure: any Error) {
    let error = KeyGateError(failure)
    code = error.code
    message = error.message
    hint = error.hint
    attemptsLeft = error.attempts?.remaining
    lockout = error.attempts?.lockout
    status = (failure as? CannotStart)?.status ?? 125
  }

  package var error: KeyGateError {
    var error = KeyGateError(code, message, hint: hint)
    error.attempts = attemptsLeft.map { AttemptStatus(remaining: $0, lockout: lockout ?? .zero) }
    return error
  }
}

/// An `AuthenticationProgress` from the service.
package enum RelayedProgress: Codable, Sendable {
  case touch, fingerprint, confirmOnKey, chooseKey, pin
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
      case .pin: .pin
      case .insertKey(let error): .insertKey(RelayedError(error))
      case .retrying(let error): .retrying(RelayedError(error))
      case .queued(let error): .queued(RelayedError(error))
      case .lockedOut(let remaining): .lockedOut(remaining)
      }
  }

  package var progress: AuthenticationProgress {
    switch self {
    case .touch: .touch
    case .fingerprint: .fingerprint
    case .confirmOnKey: .confirmOnKey
    case .chooseKey: .chooseKey
    case .pin: .pin
    case .insertKey(let relayed): .insertKey(relayed.error)
    case .retrying(let relayed): .retrying(relayed.error)
    case .queued(let relayed): .queued(relayed.error)
    case .lockedOut(let remaining): .lockedOut(remaining: remaining)
    }
  }
}
