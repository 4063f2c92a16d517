import FoundationEssentials
import KeyGateProof

/// What a key says of itself. The defaults describe a U2F key.
package struct KeyInfo: Sendable {
  package var isFido2 = false
  /// CTAP 2.1 or later. Only those versions demand another hmac-secret under verification.
  package var isModern = false
  package var aaguid = Data()
  package var supportsPIN = false
  package var hasPIN = false
  package var hasSensor = false
  package var hasFingerprint = false
  /// A computer can have its sensor learn, list and forget fingers.
  package var canLearnFingers = false
  var hasStandardBioCommand = false
  /// It offers no PIN protocol that libfido2 speaks. A PIN and hmac-secret both travel by one.
  package var lacksPINProtocol = false
  var claimsHMACSecret = false
  package var alwaysVerifies = false
  package var canToggleAlwaysUv = false
  /// Names its model and firmware for a `ModelHabit`. Nil where none is worth learning.
  var model: String?
  package var enrolsWithoutVerification = true
  package var mustChangePIN = false
  package var minimumPINLength = 4
  package var listLimit = 1
  package var idLimit = 255
  package var messageLimit = 1024

  package init() {}

  package var abilities: [KeyAbility] {
    var abilities: [KeyAbility] = []
    if hasPIN { abilities.append(.pin) }
    if hasFingerprint { abilities.append(.fingerprint) }
    if hasHMACSecret { abilities.append(.secrets) }
    return abilities
  }

  package var hasHMACSecret: Bool { claimsHMACSecret && !lacksPINProtocol }

  package var canVerify: Bool { hasPIN || hasFingerprint }

  /// Before CTAP 2.1 a key may give one secret with and without verifying, and a touch shows which.
  package var takesTestOfSecret: Bool { canVerify && !isModern && !alwaysVerifies }

  /// The key verifies on a screen of its own, as a Trezor does. A key with a sensor takes a PIN too.
  package var verifiesOnScreen: Bool { hasSensor && !supportsPIN }
}

extension KeyInfo {
  package func checkCanMeet(_ policy: Policy) throws {
    guard policy > .touch, !hasFingerprint else { return }
    guard isFido2 else {
      throw KeyGateError.cannotMeet(policy, because: "it is U2F only, with no PIN or sensor")
    }
    guard policy == .verify else {
      throw hasSensor
        ? KeyGateError.noFinger(canLearn: canLearnFingers)
        : .cannotMeet(policy, because: "it has no fingerprint sensor")
    }
    try checkPINIsUsable()
  }

  /// Why a credential of this key, named `name`, has no hmac-secret.
  package func obstacleToSecrets(_ name: String) -> KeyGateError {
    guard claimsHMACSecret, lacksPINProtocol else { return .secretsUnsupported(name) }
    let cause = KeyGateError.noPINProtocol
    return KeyGateError(.secretsUnsupported, cause.message, hint: cause.hint)
  }

  package func checkPINIsUsable() throws {
    guard supportsPIN else { throw KeyGateError.cannotMeet(.verify, because: "it takes no PIN") }
    guard !lacksPINProtocol else { throw KeyGateError.noPINProtocol }
    guard hasPIN else { throw KeyGateError.pinNotSet }
    // Such a key refuses even the right PIN.
    guard !mustChangePIN else { throw KeyGateError.pinChangeRequired }
  }
}
