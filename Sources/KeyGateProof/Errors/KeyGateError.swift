import FoundationEssentials
import KeyGateOS

/// Why a request failed, and what to do about it. The counterpart of `LAError`.
public struct KeyGateError: Error, Equatable, Sendable {
  /// The kind of failure. Raw values are stable, and are what `--json` prints.
  #if hasAttribute(nonexhaustive)
    @nonexhaustive
  #endif
  public enum Code: String, CaseIterable, Codable, Sendable {
    case timedOut = "timed_out"
    case declined
    case wrongPIN = "wrong_pin"
    case fingerprintMismatch = "fingerprint_mismatch"
    case invalidAssertion = "invalid_assertion"
    case counterWentBack = "counter_went_back"
    case cancelled
    case notApproved = "not_approved"
    case pinUnavailable = "pin_unavailable"
    case pinMalformed = "pin_malformed"
    case pinTriesLow = "pin_tries_low"
    case alreadyEnrolled = "already_enrolled"
    case notFound = "not_found"
    case conflict
    case limitExceeded = "limit_exceeded"
    case invalidInput = "invalid_input"
    case noVault = "no_vault"
    case ageMissing = "age_missing"
    case needsRoot = "needs_root"
    case notAllowed = "not_allowed"
    case invalidRule = "invalid_rule"
    case serviceUnavailable = "service_unavailable"
    case systemFailure = "system_failure"
    case usage
    case invalidSettings = "invalid_settings"
    case lockedOut = "locked_out"
    case noKey = "no_key"
    case permissionDenied = "permission_denied"
    case keyBusy = "key_busy"
    case promptBusy = "prompt_busy"
    case unplugged
    case keyUnresponsive = "key_unresponsive"
    case keyFault = "key_fault"
    case policyUnsupported = "policy_unsupported"
    case pinNotSet = "pin_not_set"
    case pinChangeRequired = "pin_change_required"
    case pinBlockedUntilReplug = "pin_blocked_until_replug"
    case pinBlocked = "pin_blocked"
    case fingerprintBlocked = "fingerprint_blocked"
    case secretsUnsupported = "secrets_unsupported"
    case vaultOutOfReach = "vault_out_of_reach"
    case nothingEnrolled = "nothing_enrolled"
    case keyNotEnrolled = "key_not_enrolled"
    case storeUnreadable = "store_unreadable"
    case storeUnsafe = "store_unsafe"
    case storeTooNew = "store_too_new"
    case storeUnwritable = "store_unwritable"
  }

  /// Tells apart failures of one code that are handled differently, so that no code reads a message.
  package enum Cause: String, Codable, Sendable {
    /// An enrolled key blinked, and nobody touched it.
    case missedTouch
    case onlyStrangersAttached
    case pinNotTyped
    /// The person said no in `keygate approve`.
    case refusedByPerson
    case remoteLogin
    case shownNowhere
    /// It is about a card reader, and its own words say what to do.
    case atReader
    /// An asker that has no card readers would look at them next.
    case needsCardReaders
  }

  public let code: Code
  package let cause: Cause?
  /// What happened, in a plain sentence that is safe to print.
  public let message: String
  /// What to do next.
  public let hint: String
  /// The attempts left and any lockout, when this failure cost an attempt or met a lockout.
  public package(set) var attempts: AttemptStatus?

  package init(_ code: Code, _ message: String, hint: String, cause: Cause? = nil) {
    self.code = code
    self.cause = cause
    self.message = message.escaped
    self.hint = hint.escaped
  }

  /// Every failure leaves the library as a `KeyGateError`.
  package init(_ error: any Error) {
    self =
      switch error {
      case let error as KeyGateError: error
      case let described as any DescribedError: described.error
      case let error as FileError: KeyGateError(describing: error)
      case is CancellationError: .cancelled
      case is MissingArguments:
        KeyGateError(
          .usage, "The program's arguments cannot be read.",
          hint: "Start it with its own name as the first argument.")
      default:
        KeyGateError(
          .systemFailure, "A system call failed: \((error as? SystemError)?.text ?? "\(error)").",
          hint: "Try again. If it persists, run `keygate doctor`.")
      }
  }

  /// What this failure left, if it cost an attempt. Meeting a lockout costs none.
  package var attemptsAfterFailure: AttemptStatus? { code == .lockedOut ? nil : attempts }

  /// The key gave a verdict, and it was not a valid yes.
  package var isRefusalByKey: Bool {
    [.declined, .wrongPIN, .fingerprintMismatch, .invalidAssertion, .counterWentBack].contains(code)
  }

  package var messageWithAttempts: String {
    message + (attemptsAfterFailure.map { " " + $0.summary } ?? "")
  }
}

extension KeyGateError: LocalizedError, CustomStringConvertible {
  public var description: String { "\(message) \(hint)" }
  public var errorDescription: String? { message }
  public var recoverySuggestion: String? { hint }
}

/// An error of a higher layer that knows how to put itself to a person.
package protocol DescribedError: Error {
  var error: KeyGateError { get }
}
