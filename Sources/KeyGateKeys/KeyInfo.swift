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
  package var hasHMACSecret = false
  package var alwaysVerifies = false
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

  package var canVerify: Bool { hasPIN || hasFingerprint }

  /// The key verifies on a screen of its own, as a Trezor does. A key with a sensor takes a PIN too.
  package var verifiesOnScreen: Bool { hasSensor && !supportsPIN }
}

extension KeyInfo {
  package func checkCanMeet(_ policy: Policy, at path: String) throws {
    guard policy > .touch, !hasFingerprint else { return }
    guard isFido2 else {
      throw KeyGateError.cannotMeet(policy, because: "it is U2F only, with no PIN or sensor")
    }
    guard policy == .verify else {
      let cause =
        hasSensor
        ? "it knows no finger yet (`fido2-token -S -e \(path)` adds one)"
        : "it has no fingerprint sensor"
      throw KeyGateError.cannotMeet(policy, because: cause)
    }
    try checkPINIsUsable()
  }

  package func checkPINIsUsable() throws {
    guard supportsPIN else { throw KeyGateError.cannotMeet(.verify, because: "it takes no PIN") }
    guard hasPIN else { throw KeyGateError.pinNotSet }
    // Such a key refuses even the right PIN.
    guard !mustChangePIN else { throw KeyGateError.pinChangeRequired }
  }
}
