import KeyGateProof

extension KeyGateError {
  /// The command line's exit status.
  package var exitStatus: Int32 {
    if attemptsAfterFailure != nil { return 1 }
    return switch code {
    case .timedOut, .declined, .wrongPIN, .fingerprintMismatch, .invalidAssertion,
      .counterWentBack, .cancelled, .notApproved, .pinMalformed, .pinTriesLow, .alreadyEnrolled,
      .notFound,
      .conflict, .limitExceeded, .invalidInput, .noVault, .ageMissing, .needsRoot, .systemFailure,
      .notAllowed, .invalidRule, .serviceUnavailable:
      1
    case .usage, .invalidSettings: 2
    case .lockedOut: 3
    case .noKey, .permissionDenied, .keyBusy, .promptBusy, .unplugged, .keyUnresponsive, .keyFault,
      .policyUnsupported, .pinUnavailable, .pinNotSet, .pinChangeRequired, .pinBlockedUntilReplug,
      .pinBlocked, .fingerprintBlocked, .secretsUnsupported, .vaultOutOfReach:
      4
    case .nothingEnrolled, .keyNotEnrolled: 5
    case .storeUnreadable, .storeUnsafe, .storeTooNew, .storeUnwritable: 6
    }
  }
}

extension Result {
  package var failure: Failure? {
    guard case .failure(let error) = self else { return nil }
    return error
  }
}

extension KeyGateError {
  /// The person said no, or failed to say yes. A tool should then stop, and not look elsewhere.
  package var isPersonsRefusal: Bool {
    attempts != nil || [.cancelled, .notApproved, .declined, .timedOut].contains(code)
  }
}
