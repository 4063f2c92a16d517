import KeyGateOS

// The wording of failures on the way from a request to its proof.
extension KeyGateError {
  package static let cancelled = Self(
    .cancelled, "The request was cancelled.", hint: "Start it again when you are ready.")

  package static let invalidAssertion = Self(
    .invalidAssertion, "The key's answer did not verify, so it was refused.",
    hint: "Replug the key and try again. If it persists, use a spare and replace this key.")

  package static let nothingEnrolled = Self(
    .nothingEnrolled, "No key is enrolled yet.", hint: "Plug in a key and run `keygate enroll`.")

  package static let pinTimedOut = Self(
    .cancelled, "No PIN was entered in time.", hint: "Try again, or allow longer with --timeout.",
    cause: .pinNotTyped)

  package static func lockedOut(_ attempts: AttemptStatus) -> Self {
    let wayOut =
      " It holds only for programs with no terminal, and any touch on a terminal ends it."
    var error = Self(
      .lockedOut, "Locked for \(attempts.lockout.clockText) after too many failed attempts.",
      hint: "Wait until the lockout ends, then try again."
        + (attempts.isForBackground ? wayOut : ""))
    error.attempts = attempts
    return error
  }

  package static func promptBusy(_ holder: String) -> Self {
    Self(
      .promptBusy, "Another request is waiting for the key: \(holder).",
      hint: "Answer or cancel that one first, or queue behind it with --wait.")
  }

  package static func counterWentBack(_ name: String) -> Self {
    Self(
      .counterWentBack, "The signature counter of \(name.quoted) went back: it may be a clone.",
      hint: "Use a spare key, and remove this one with `keygate remove \(name.shellQuoted)`.")
  }

  package static func pinUnavailable(_ cause: String) -> Self {
    Self(
      .pinUnavailable, "The key needs its PIN, but \(cause).",
      hint: "Run this on a terminal, or keep `keygate approve` running in one. "
        + "Or install a graphical pinentry, or set KEYGATE_ASKPASS to a program that asks.")
  }

  package static func notApproved(wasRefused: Bool) -> Self {
    let outcome = wasRefused ? "was refused" : "was not answered"
    return Self(
      .notApproved, "The request \(outcome) in the terminal that runs `keygate approve`.",
      hint: "If it is wanted, run it again and answer `y` there.",
      cause: wasRefused ? .refusedByPerson : nil)
  }
}
