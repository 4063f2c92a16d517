import CFido2
import KeyGateProof

/// A result code of libfido2. Positive ones are the key's own status byte.
package struct FidoStatus: DescribedError, Hashable {
  package let code: Int32
  package init(_ code: Int32) { self.code = code }

  package static let garbled = Self(FIDO_ERR_RX)
  package static let noCredentials = Self(FIDO_ERR_NO_CREDENTIALS)
  package static let denied = Self(FIDO_ERR_OPERATION_DENIED)
  package static let presenceRequired = Self(FIDO_ERR_USER_PRESENCE_REQUIRED)
  package static let unsupportedAlgorithm = Self(FIDO_ERR_UNSUPPORTED_ALGORITHM)

  package static func check(_ code: Int32) throws(FidoStatus) {
    guard code == FIDO_OK else { throw Self(code) }
  }

  package var name: String { "\(String(cString: fido_strerr(code))), code \(code)" }

  package var isAbsent: Bool {
    [FIDO_ERR_NO_CREDENTIALS, FIDO_ERR_INVALID_CREDENTIAL].contains(code)
  }

  package var isListTooLong: Bool {
    [
      FIDO_ERR_REQUEST_TOO_LARGE, FIDO_ERR_LIMIT_EXCEEDED, FIDO_ERR_FP_DATABASE_FULL,
      FIDO_ERR_INVALID_LENGTH,
    ].contains(code)
  }

  /// The key will not say, without a touch, whether it holds a credential.
  package var refusesSilence: Bool {
    wantsPIN
      || [
        FIDO_ERR_UP_REQUIRED, FIDO_ERR_UNSUPPORTED_OPTION, FIDO_ERR_INVALID_OPTION,
        FIDO_ERR_OPERATION_DENIED, FIDO_ERR_KEEPALIVE_CANCEL,
      ].contains(code)
  }

  /// From a card: it has used up the touch that being tapped gave it, or that has lapsed.
  var wantsAnotherTap: Bool {
    [FIDO_ERR_UP_REQUIRED, FIDO_ERR_OPERATION_DENIED].contains(code) || error.code == .timedOut
  }

  /// To some FIPS keys, the proof of a PIN is a parameter that a request must have.
  package var wantsPIN: Bool { [FIDO_ERR_PIN_REQUIRED, FIDO_ERR_MISSING_PARAMETER].contains(code) }

  /// What this answer to a request for a fingerprint means, if the PIN may follow it.
  package var fingerprintFailure: KeyGateError? {
    switch code {
    case FIDO_ERR_UV_INVALID, FIDO_ERR_OPERATION_DENIED: .fingerprintMismatch
    case FIDO_ERR_UV_BLOCKED, FIDO_ERR_PIN_REQUIRED, FIDO_ERR_UNAUTHORIZED_PERM: .fingerprintBlocked
    // A Trezor with no PIN of its own says that it can verify, and then refuses to.
    case FIDO_ERR_UNSUPPORTED_OPTION:
      .cannotMeet(.verify, because: "it has no PIN or finger set up on the device itself")
    default: nil
    }
  }

  package var error: KeyGateError {
    switch code {
    case FIDO_ERR_USER_ACTION_TIMEOUT, FIDO_ERR_ACTION_TIMEOUT, FIDO_ERR_TIMEOUT: .timedOut
    // KeyGate stops reading once it cancels, so a "cancelled" that arrives is the key's own no.
    case FIDO_ERR_OPERATION_DENIED, FIDO_ERR_KEEPALIVE_CANCEL, FIDO_ERR_NOT_ALLOWED: .declined
    case _ where isAbsent: .keyNotEnrolled
    case FIDO_ERR_CREDENTIAL_EXCLUDED: .alreadyEnrolled(nil)
    case FIDO_ERR_INVALID_SIG, FIDO_ERR_INVALID_PARAM: .invalidAssertion
    case FIDO_ERR_CHANNEL_BUSY, FIDO_ERR_OPERATION_PENDING, FIDO_ERR_USER_ACTION_PENDING: .keyBusy
    case FIDO_ERR_PIN_INVALID: .wrongPIN(triesLeft: nil)
    case FIDO_ERR_PIN_AUTH_BLOCKED: .pinBlockedUntilReplug(triesLeft: nil)
    case FIDO_ERR_PIN_BLOCKED: .pinBlocked
    case FIDO_ERR_PIN_NOT_SET: .pinNotSet
    case FIDO_ERR_PIN_POLICY_VIOLATION: .pinChangeRequired
    case FIDO_ERR_UV_INVALID: .fingerprintMismatch
    case FIDO_ERR_UV_BLOCKED: .fingerprintBlocked
    case _ where wantsPIN: fault("asked for a PIN that it would not take", replug)
    case FIDO_ERR_PIN_AUTH_INVALID, FIDO_ERR_PIN_TOKEN_EXPIRED:
      fault("lost track of the PIN exchange, which is not a mistyped PIN", replug)
    case FIDO_ERR_UNSUPPORTED_ALGORITHM: fault("can sign with neither ES256 nor EdDSA", other)
    case FIDO_ERR_KEY_STORE_FULL:
      fault("has no room left", "Delete a passkey that you no longer use from it.")
    case FIDO_ERR_UNSUPPORTED_OPTION, FIDO_ERR_INVALID_OPTION, FIDO_ERR_UP_REQUIRED,
      FIDO_ERR_UNAUTHORIZED_PERM, FIDO_ERR_UNSUPPORTED_EXTENSION, FIDO_ERR_INVALID_COMMAND:
      fault("does not support this request", other)
    case _ where isListTooLong: fault("found the request too long", other)
    case FIDO_ERR_TX, FIDO_ERR_RX, FIDO_ERR_RX_NOT_CBOR, FIDO_ERR_RX_INVALID_CBOR,
      FIDO_ERR_INVALID_ARGUMENT, FIDO_ERR_INTERNAL, FIDO_ERR_USER_PRESENCE_REQUIRED:
      fault("sent a reply that could not be understood", replug)
    default: fault("reported an error", replug)
    }
  }

  private var replug: String { "Replug it and try again. If it persists, use another key." }
  private var other: String { "Update its firmware, or use another key." }

  private func fault(_ what: String, _ hint: String) -> KeyGateError {
    KeyGateError(.keyFault, "The key \(what) (\(name)).", hint: hint)
  }
}
