import Glibc
import KeyGateKeys
import KeyGateOS
import KeyGateProof
import KeyGateStore

/// How an attached key can verify a person. The counterpart of `LABiometryType`.
#if hasAttribute(nonexhaustive)
  @nonexhaustive
#endif
public enum BiometryType: Sendable {
  /// No enrolled key is attached.
  case none
  /// The key only senses a touch.
  case touch
  case pin
  case fingerprint
}

/// Whether a key has a fingerprint sensor, and whether that knows a finger.
#if hasAttribute(nonexhaustive)
  @nonexhaustive
#endif
public enum FingerprintSensor: String, Sendable {
  /// The counterpart of `LAError.biometryNotAvailable`.
  case notAvailable = "not_available"
  /// `keygate fingerprint add` teaches it one. The counterpart of `LAError.biometryNotEnrolled`.
  case noFinger = "no_finger"
  case ready
}

/// Whether a request could start now, found out with no touch.
public struct Availability: Sendable {
  /// What a request would fail with, or nil if it could start.
  public let obstacle: KeyGateError?
  /// The best that an attached, enrolled key can do.
  public let biometryType: BiometryType
  /// The best sensor of those keys.
  public let fingerprintSensor: FingerprintSensor
  public let attempts: AttemptStatus
  public let keys: [EnrolledKey]
  /// The names of the enrolled keys that are attached.
  public let attachedKeyNames: [String]
}

/// Finds out what a request would meet, with no touch.
package struct AvailabilityCheck {
  private let engine: Engine

  package init(_ engine: Engine) {
    self.engine = engine
  }

  private struct AttachedKey: Sendable {
    let match: CredentialMatch
    let info: KeyInfo
    let obstacle: KeyGateError?
  }

  package func availability(for policy: Policy, from origin: Origin, cancellation: Cancellation)
    throws -> Availability
  {
    let ledger = try engine.attempts.load()
    let keys = try engine.keys.load().keys
    let attempts = ledger.status(for: origin, at: engine.now(), under: engine.settings)
    func report(
      _ obstacle: KeyGateError?, _ type: BiometryType, _ attached: [KeyRecord],
      hasSensor: Bool = false
    )
      -> Availability
    {
      let sensor: FingerprintSensor = hasSensor ? .noFinger : .notAvailable
      return Availability(
        obstacle: obstacle, biometryType: type,
        fingerprintSensor: type == .fingerprint ? .ready : sensor, attempts: attempts,
        keys: keys.map { EnrolledKey($0, ledger: ledger) },
        attachedKeyNames: attached.map(\.name.escaped))
    }
    guard !keys.isEmpty else { return report(.nothingEnrolled, .none, []) }

    // These checks come in a request's own order, so that both end in the same way.
    _ = try engine.locations.promptLock.openForWriting(O_RDWR)
    let busy = try PromptLock.obstacle(at: engine.locations.promptLock)
    if let obstacle = busy ?? (attempts.isLockedOut ? .lockedOut(attempts) : nil) {
      // No key may be asked now, so only those plugged in since their last use are known.
      let plugs = engine.source.attachedKeys().map(\.plugID)
      let attached = keys.filter { ledger.lastUse(of: $0).map { plugs.contains($0.plug) } ?? false }
      return report(obstacle, Self.biometry(attached.map(\.knownAbilities)), attached)
    }

    try engine.attempts.checkCanRecord()
    try engine.log.checkCanRecord()
    let ordered = ledger.lastUsedFirst(keys)
    let outcomes = try engine.survey(cancellation, isEnough: { $0.obstacle == nil }) {
      try Self.examine($0, ordered, policy)
    }.map(\.outcome)
    let attachedKeys = outcomes.compactMap { try? $0.get() }
    let cards = keys.filter(ledger.isCard)
    var absence = KeyGateError.noKey
    if attachedKeys.isEmpty, !cards.isEmpty {
      do {
        // A request would wait for a tap, so a reader is enough.
        _ = try engine.source.readerNames(cancellation)
        let obstacle =
          cards.contains { $0.mayMeet(policy) } ? nil : KeyGateError.noCardMeets(policy)
        return report(obstacle, Self.biometry(cards.map(\.knownAbilities)), [])
      } catch let error as KeyGateError { absence = error }
    }
    let obstacle =
      attachedKeys.first?.obstacle ?? outcomes.compactMap(\.failure).mostTelling ?? absence
    return report(
      attachedKeys.contains { $0.obstacle == nil } ? nil : obstacle,
      Self.biometry(attachedKeys.map(\.info.abilities)), attachedKeys.flatMap(\.match.keys),
      hasSensor: attachedKeys.contains { $0.info.hasSensor })
  }

  private static func examine(_ device: any Authenticator, _ keys: [KeyRecord], _ policy: Policy)
    throws
    -> AttachedKey
  {
    guard let match = try device.match(among: keys) else { throw KeyGateError.keyNotEnrolled }
    do {
      let requirement = try Requirement(policy, secret: nil, key: match.keys[0], device: device)
      if requirement.policy > .touch, !device.info.hasFingerprint, try device.pinTries() == 0 {
        throw KeyGateError.pinBlocked
      }
      return AttachedKey(match: match, info: device.info, obstacle: nil)
    } catch { return AttachedKey(match: match, info: device.info, obstacle: KeyGateError(error)) }
  }

  private static func biometry(_ keys: [[KeyAbility]]) -> BiometryType {
    let abilities = keys.joined()
    if abilities.contains(.fingerprint) { return .fingerprint }
    if abilities.contains(.pin) { return .pin }
    return keys.isEmpty ? .none : .touch
  }
}

extension KeyRecord {
  /// As far as is known of a key that is not there to be asked.
  fileprivate func mayMeet(_ policy: Policy) -> Bool {
    policy == .touch || has(.fingerprint) || (policy == .verify && has(.pin))
  }
}

extension KeyGateError {
  fileprivate static func noCardMeets(_ policy: Policy) -> Self {
    cannotMeet(policy, because: "no enrolled card is known to have what that takes")
  }
}
