import KeyGateKeys
import KeyGateProof

/// What `keygate ssh` answers. The server trusts none of it.
package enum LaptopReply: Codable, Sendable {
  /// `credential` is a place in the request's list, and `digest` is of the laptop's challenge.
  case signed(credential: Int, assertion: Assertion, hostKey: String, digest: String)
  /// `hostKey` is nil if the request was forwarded on through another host.
  case made(credential: RemoteCredential, model: String, abilities: [KeyAbility], hostKey: String?)
  case refused(LaptopRefusal)
}

/// Why there is no signature. It has no text, so a server learns nothing else of the laptop, and
/// shows only its own words.
package enum LaptopRefusal: String, Codable, Sendable, DescribedError {
  case declined, unanswered, noKey, otherKey, alreadyEnrolled, cannotVerify, slowed, locked
  case unbound, unseen, failed

  package init(_ error: any Error) {
    if let refusal = error as? Self {
      self = refusal
      return
    }
    let failure = KeyGateError(error)
    self =
      switch failure.code {
      case _ where failure.cause == .shownNowhere: .unseen
      case .declined: .declined
      case .timedOut, .cancelled, .notApproved: .unanswered
      case .noKey, .unplugged: .noKey
      case .keyNotEnrolled: .otherKey
      case .lockedOut: .locked
      case .alreadyEnrolled: .alreadyEnrolled
      case .policyUnsupported, .pinNotSet, .pinUnavailable: .cannotVerify
      default: .failed
      }
  }

  package var error: KeyGateError {
    switch self {
    case .declined:
      KeyGateError(.declined, "The request was declined on the key.", hint: "Try again.")
    case .unanswered:
      KeyGateError(
        .cancelled, "The request was not approved on your computer.",
        hint: "Try again, and touch the key while it blinks.")
    case .noKey:
      KeyGateError(
        .noKey, "No security key is attached to your computer.", hint: "Plug it in and try again.")
    case .otherKey:
      KeyGateError(
        .keyNotEnrolled, "The key in your computer is not enrolled on this server.",
        hint: "Plug in one that is, or run `sudo keygate enroll --system --remote`.")
    case .alreadyEnrolled: .alreadyEnrolled(nil)
    case .cannotVerify:
      KeyGateError(
        .policyUnsupported, "Your computer could not get the PIN or fingerprint that is needed.",
        hint: "There, run `keygate approve`, or `keygate pin set` if the key has no PIN.")
    case .slowed:
      KeyGateError(
        .limitExceeded,
        "Your computer is pausing this connection's requests, after several went unapproved.",
        hint: "Wait a little, or connect again.")
    case .locked:
      KeyGateError(
        .limitExceeded,
        "Your computer is refusing requests for now, after too many failed attempts.",
        hint: "Connect again, or wait. `keygate status` there shows a lockout of its own.")
    case .unseen:
      KeyGateError(
        .noKey, "Your computer has nowhere to show the request.",
        hint: "Run `keygate approve` there.")
    case .unbound:
      KeyGateError(
        .noKey, "KeyGate on your computer could not tell which host its ssh is connected to.",
        hint: "Use OpenSSH 8.9 or later there, with GSSAPIKeyExchange off. "
          + "For a new type of host certificate, upgrade KeyGate there.")
    case .failed:
      KeyGateError(
        .keyFault, "The request failed on your computer.", hint: "`keygate log` there says why.")
    }
  }
}
