import Glibc

/// How an attached key can verify a person. The counterpart of `LABiometryType`.
@nonexhaustive
public enum BiometryType: Sendable {
  /// No enrolled key is attached.
  case none
  /// The key only senses a touch.
  case touch
  case pin
  case fingerprint
}

/// Whether a request could start now, found out with no touch.
public struct Availability: Sendable {
  /// What a request would fail with, or nil if it could start.
  public let obstacle: KeyGateError?
  /// The best that an attached, enrolled key can do.
  public let biometryType: BiometryType
  public let attempts: AttemptStatus
  public let keys: [EnrolledKey]
  /// The names of the enrolled keys that are attached.
  public let attachedKeyNames: [String]
}

extension Gate {
  private struct Sighting: Sendable {
    let holding: Holding
    let info: KeyInfo
    let obstacle: KeyGateError?
  }

  package func availability(for policy: Policy, cancellation: Cancellation) throws -> Availability {
    let ledger = try loadLedger()
    let keys = try loadKeyring().keys
    let attempts = ledger.attempts.status(at: now(), under: settings)
    func report(_ obstacle: KeyGateError?, _ type: BiometryType, _ attached: [KeyRecord])
      -> Availability
    {
      Availability(
        obstacle: obstacle, biometryType: type, attempts: attempts,
        keys: keys.map { EnrolledKey($0, ledger: ledger) },
        attachedKeyNames: attached.map(\.name.escaped))
    }
    guard !keys.isEmpty else { return report(.nothingEnrolled, .none, []) }

    // These checks come in a request's own order, so that both end in the same way.
    _ = try locations.promptLock.openForWriting(O_RDWR)
    let busy = try PromptLock.obstacle(at: locations.promptLock)
    if let obstacle = busy ?? (attempts.isLockedOut ? .lockedOut(attempts) : nil) {
      // No key may be asked now, so only those plugged in since their last use are known.
      let plugs = bus.scan().map(\.plugID)
      let attached = keys.filter { ledger.lastUse(of: $0).map { plugs.contains($0.plug) } ?? false }
      return report(obstacle, Self.biometry(attached.map(\.abilities)), attached)
    }

    try checkOutcomeCanBeRecorded()
    let ordered = ledger.lastUsedFirst(keys)
    let outcomes = try Race(on: bus) { device, _ in try Self.examine(device, ordered, policy) }
      .survey(cancellation) { $0.obstacle == nil }.map(\.outcome)
    let sightings = outcomes.compactMap { try? $0.get() }
    let obstacle = sightings.first?.obstacle ?? outcomes.heaviestFailure() ?? .noKey
    return report(
      sightings.contains { $0.obstacle == nil } ? nil : obstacle,
      Self.biometry(sightings.map(\.info.abilities)), sightings.flatMap(\.holding.keys))
  }

  private static func examine(_ device: FidoDevice, _ keys: [KeyRecord], _ policy: Policy) throws
    -> Sighting
  {
    guard let holding = try device.holding(among: keys) else { throw KeyGateError.keyNotEnrolled }
    do {
      let need = try Need(policy, .none, key: holding.keys[0], device: device)
      if need.policy > .touch, !device.info.hasFingerprint, try device.pinTries() == 0 {
        throw KeyGateError.pinBlocked
      }
      return Sighting(holding: holding, info: device.info, obstacle: nil)
    } catch { return Sighting(holding: holding, info: device.info, obstacle: KeyGateError(error)) }
  }

  private static func biometry(_ keys: [[KeyAbility]]) -> BiometryType {
    let abilities = keys.joined()
    if abilities.contains(.fingerprint) { return .fingerprint }
    return abilities.contains(.pin) ? .pin : keys.isEmpty ? .none : .touch
  }
}
