extension VirtualKey {
  /// An imitation of one firmware's habits, made from reading its source or its users' reports.
  /// docs/keys.md gives the sources.
  package enum Profile: String, CaseIterable, Sendable {
    case canokey
    case canokey1 = "canokey-1"
    case fips
    case nitrokey3 = "nitrokey-3"
    case nitrokeyFIDO2 = "nitrokey-fido2"
    case opensk
    case picoFido = "pico-fido"
    case solo3 = "solo-3"
    case solo4 = "solo-4"
    case trezor
    case trezorLocked = "trezor-locked"
    case trezorOne = "trezor-one"
    case unsortedInfo = "unsorted-info"
    case yubikey4 = "yubikey-4"
    case yubikeyBio = "yubikey-bio"

    /// Whether programs can reach the key only through U2F, which has no PIN and no secret.
    package var isU2FOnly: Bool { [.trezorOne, .unsortedInfo, .yubikey4].contains(self) }

    /// It leaves the PIN, the seed and the person's behaviour as they are.
    package func apply(to key: inout Configuration) {
      key.productName = Array("KeyGate Virtual Key (\(rawValue))".utf8)
      key.aaguid = Array(rawValue.utf8).padded(to: 16)
      switch self {
      case .canokey:
        key.habits.timeoutAnswer = .denied
      case .canokey1:
        key.kind = .ctap20
        key.habits.hasOneSecret = true
      case .fips:
        key.habits.callsPINAParameter = true
      case .nitrokey3:
        key.habits.blinksForStrangers = true
        key.habits.pluggingCountsAsTouch = .seconds(2)
      case .nitrokeyFIDO2:
        key.kind = .ctap20
        key.habits.hasOneSecret = true
        key.habits.pluggingCountsAsTouch = .seconds(2)
      case .opensk:
        key.limits.maxCredentialCountInList = nil
        key.limits.maxCredentialIdLength = nil
        key.minCredentialIDLength = 241
      case .picoFido:
        key.habits.silentAnswer = .madeUp
        key.habits.locksUntilPIN = true
        key.habits.hangsOnRetriesWithoutPIN = true
        key.habits.blinksForStrangers = true
        key.habits.timeoutAnswer = .denied
      case .solo3, .solo4:
        key.kind = .ctap20
        key.habits.timeoutAnswer = .actionTimeout
        key.habits.hasOneSecret = self == .solo3
        key.habits.claimsPreview = self == .solo4
        key.habits.ignoredCancels = self == .solo3 ? 2 : 0
        key.habits.announcesTouchWhenSilent = true
        key.habits.blocksTouchWithPIN = true
      case .trezor, .trezorLocked:
        key.kind = .ctap20
        key.supportsPIN = false
        key.touchTimeout = .seconds(60)
        key.limits.maxCredentialCountInList = 10
        key.habits.silentAnswer = self == .trezor ? .falseSignature : .waits
        key.habits.timeoutAnswer = .denied
        key.habits.hasOneSecret = true
        key.habits.verifiesOnScreen = true
      case .trezorOne:
        key.kind = .u2f
      case .unsortedInfo:
        key.kind = .ctap20
        key.habits.infoAnswer = .unsorted
      case .yubikey4:
        key.kind = .u2f
        key.habits.infoAnswer = .errorReport
      case .yubikeyBio:
        if key.fingerprint == .noSensor { key.fingerprint = .match }
        key.habits.busyAfterMiss = .seconds(1)
      }
    }
  }
}
