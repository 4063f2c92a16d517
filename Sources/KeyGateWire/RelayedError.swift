import KeyGateProof

/// A `KeyGateError` on its way from one of KeyGate's processes to another.
package struct RelayedError: Codable, Sendable, DescribedError {
  private let code: KeyGateError.Code
  private let cause: KeyGateError.Cause?
  private let message: String
  private let hint: String
  private let attemptsLeft: Int?
  private let lockout: Duration?
  /// What `keygate run` exits with.
  package let status: Int32

  package init(_ failure: any Error, status: Int32 = 125) {
    let error = KeyGateError(failure)
    code = error.code
    cause = error.cause
    message = error.message
    hint = error.hint
    attemptsLeft = error.attempts?.remaining
    lockout = error.attempts?.lockout
    self.status = status
  }

  package var error: KeyGateError {
    var error = KeyGateError(code, message, hint: hint, cause: cause)
    error.attempts = attemptsLeft.map { AttemptStatus(remaining: $0, lockout: lockout ?? .zero) }
    return error
  }
}
