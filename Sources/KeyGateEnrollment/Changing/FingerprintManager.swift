import KeyGateKeys
import KeyGateOS
import KeyGateProof

/// Adds, lists and removes the fingers that an attached key knows. Each takes the key's PIN.
package struct FingerprintManager {
  /// The least that CTAP has a key keep. Some keep less.
  private static let longestName = 64

  private let engine: Engine
  private let notify: KeyChange.Notify

  package init(_ engine: Engine, notify: @escaping KeyChange.Notify) {
    self.engine = engine
    self.notify = notify
  }

  package func list(for caller: Caller) throws -> [Fingerprint] {
    let change = try begin(.listFingerprints, for: caller, needsPIN: false)
    return try fingerprints(on: change)
  }

  /// With no `name`, it gets one that no other finger has.
  package func add(
    named wish: String?, for caller: Caller,
    onSample: @escaping @Sendable (FingerprintSample) -> Void
  ) throws -> Fingerprint {
    if let wish { try Self.checkIsName(wish) }
    let change = try begin(.addFingerprint(named: wish), for: caller, needsPIN: true)
    return try change.keepingSecretsOpen(done: "The key knows the finger") {
      let name = try Self.freeName(wish, among: fingerprints(on: change))
      let finger = try change.withPIN { [timeout = caller.timeout] key, pin in
        let learnt = try key.learnFinger(pin, timeout: timeout, onSample: onSample)
        // The finger is whole by now. A key that refuses the name keeps it, with none.
        let isNamed = (try? key.settings.rename(learnt, to: name, pin)) != nil
        return isNamed ? Fingerprint(id: learnt.id, name: name) : learnt
      }
      change.note(.fingerprint, isPresent: true)
      return finger
    }
  }

  /// It keeps a last finger that the policy `fingerprint` needs, unless `evenIfNeeded`. Returns the
  /// fingers that are left.
  package func remove(named name: String, evenIfNeeded: Bool, for caller: Caller) throws
    -> [Fingerprint]
  {
    let change = try begin(.removeFingerprint(named: name), for: caller, needsPIN: false)
    let fingers = try fingerprints(on: change)
    let finger = try Self.finger(named: name, among: fingers)
    let needs =
      fingers.count == 1
      ? try change.candidates.map(thingsThatNeedFinger).first { !$0.isEmpty } ?? [] : []
    guard needs.isEmpty || evenIfNeeded else {
      throw KeyGateError(
        .conflict,
        "That is the key's last finger, and it needs one for \(needs.joined(separator: " and ")). It was kept.",
        hint: "Add another first. Or add --yes: nothing is lost, and a new finger opens them again."
      )
    }
    try change.withPIN { key, pin in try key.settings.remove(finger, pin) }
    change.note(.fingerprint, isPresent: fingers.count > 1)
    return fingers.filter { $0 != finger }
  }

  private func begin(_ action: Action, for caller: Caller, needsPIN: Bool) throws -> KeyChange {
    try KeyChange(action, for: caller, on: engine, notify: notify) { info in
      guard info.canLearnFingers else {
        throw KeyGateError.learnsNoFinger(hasSensor: info.hasSensor)
      }
      if needsPIN || info.hasFingerprint { try info.checkPINIsUsable() }
    }
  }

  private func fingerprints(on change: KeyChange) throws -> [Fingerprint] {
    guard change.info.hasFingerprint else { return [] }
    return try change.withPIN { key, pin in try key.settings.fingerprints(pin) }
  }

  private func thingsThatNeedFinger(of key: KeyRecord) -> [String] {
    let agePolicies = key.ageRecipients?.map(\.access.policy) ?? []
    let uses = [
      ("every request", max(key.policy, engine.settings.policy) == .fingerprint),
      ("your vault", key.vault?.policy == .fingerprint),
      ("your age files", agePolicies.contains(.fingerprint)),
    ]
    return uses.filter(\.1).map(\.0)
  }

  private static func checkIsName(_ name: String) throws {
    guard (1...longestName).contains(name.utf8.count), name.escaped == name, name.trimmed == name
    else {
      throw KeyGateError(
        .usage, "\(name.shortened(to: 80).quoted) cannot be a finger's name.",
        hint: "Use 1 to \(longestName) bytes of printable text, with no space at either end.")
    }
  }

  private static func freeName(_ wish: String?, among fingers: [Fingerprint]) throws -> String {
    let taken = fingers.map { $0.name.lowercased() }
    guard let wish else {
      return (1...).lazy.map { "finger \($0)" }.first { !taken.contains($0) }!
    }
    guard !taken.contains(wish.lowercased()) else {
      throw KeyGateError(
        .conflict, "The key has a finger named \(wish.quoted) already.",
        hint: "Choose another name.")
    }
    return wish
  }

  /// Another tool may have given two fingers one name, so an id does too.
  private static func finger(named name: String, among fingers: [Fingerprint]) throws -> Fingerprint
  {
    let named = fingers.filter { $0.name.lowercased() == name.lowercased() }
    if named.count == 1 { return named[0] }
    if let finger = fingers.first(where: { $0.hexID == name.lowercased() }) { return finger }
    guard named.isEmpty else {
      throw KeyGateError(
        .conflict, "\(named.count) fingers are named \(name.quoted).",
        hint: "Give one's id instead: \(named.map(\.hexID).joined(separator: " or ")).")
    }
    throw KeyGateError(
      .notFound, "The key knows no finger named \(name.shortened(to: 80).quoted).",
      hint: name.closest(among: fingers.map(\.name)).map { "Did you mean \($0.quoted)?" }
        ?? "`keygate fingerprint list` shows the names.")
  }
}

extension KeyGateError {
  fileprivate static func learnsNoFinger(hasSensor: Bool) -> Self {
    guard hasSensor else {
      return Self(
        .policyUnsupported, "The key has no fingerprint sensor.", hint: "Plug in one that has.")
    }
    return Self(
      .policyUnsupported, "The key verifies you by itself, and lets no computer manage that.",
      hint: "Set it up on the device itself.")
  }
}
