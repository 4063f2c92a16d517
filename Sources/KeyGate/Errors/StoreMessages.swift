// The wording of failures on disk. Each names its file.
extension KeyGateError {
  package static func unreadable(_ path: String, _ cause: String) -> Self {
    Self(
      .storeUnreadable, "\(path) cannot be read: \(cause). It was left as it is.",
      hint: "Restore it from a backup. `keygate doctor` checks the rest.")
  }

  package static func unsafe(_ path: String, _ cause: String, fix: String) -> Self {
    Self(.storeUnsafe, "\(path) is not safe to trust: \(cause).", hint: fix)
  }

  package static func tooNew(_ path: String, version: Int) -> Self {
    Self(
      .storeTooNew, "\(path) is from a newer KeyGate (format \(version)). It was left as it is.",
      hint: "Upgrade KeyGate.")
  }

  package static func unwritable(_ path: String, _ error: any Error) -> Self {
    guard let error = error as? SystemError else { return Self(error) }
    return Self(
      .storeUnwritable, "\(path) cannot be written: \(error.text).",
      hint: "Free some space or make the folder writable, then try again.")
  }
}
