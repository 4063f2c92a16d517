import FoundationEssentials
import KeyGateProof
import KeyGateStore

/// Who can open the vault.
package struct AccessList: Equatable, Sendable {
  /// One identity of one key. A key has another identity when it verifies the person.
  package struct Reader: Hashable, Sendable {
    package let keyID: String
    package let recipient: String

    package init(keyID: String, recipient: String) {
      self.keyID = keyID
      self.recipient = recipient
    }
  }

  /// Whether a key opens the vault with a touch, or only once it has verified the person.
  package enum Standing: String, Sendable {
    case touch, verified
    /// Format 1 did not say whether the key verifies for this identity.
    case unstated
    case dropped
  }

  /// The reader's id that a new recovery key has until it replaces the old one.
  package static let nextRecoveryID = "next-recovery"

  package var policy: Stamped<Policy>
  /// The recovery key's recipient.
  package var recovery: Stamped<String>
  package var standings: [Reader: Stamped<Standing>] = [:]
  /// A key's id is never used again, so its removal is final.
  package private(set) var removedKeys: Set<String> = []
  /// What another machine needs in order to use each key: a `keys.json` of that key alone, by id.
  package var sharedKeys: [String: Stamped<Data>] = [:]

  /// The identities that open the vault, the oldest first.
  package var readers: [Reader] {
    let live = standings.filter { $1.value != .dropped }
    return live.sorted { $0.value.stamp < $1.value.stamp }.map(\.key)
  }

  package var recipients: [String] { [recovery.value] + readers.map(\.recipient) }

  package func isVerified(_ reader: Reader) -> Bool {
    let standing = standings[reader]?.value
    return standing == .verified || (standing == .unstated && policy.value > .touch)
  }

  package mutating func setPolicy(_ new: Policy, at time: Int64) {
    // What an unstated standing means depends on the policy.
    for reader in readers where standings[reader]?.value == .unstated && isVerified(reader) {
      admit(reader, verified: true, at: time)
    }
    policy = Stamped(new, at: time, replacing: policy)
  }

  package mutating func admit(_ reader: Reader, verified: Bool, at time: Int64) {
    // It follows the key's other identities, since the latest is the one that the key is asked for.
    let latest = standings.filter { $0.key.keyID == reader.keyID }.values.max {
      $0.stamp < $1.stamp
    }
    standings[reader] = Stamped(verified ? .verified : .touch, at: time, replacing: latest)
  }

  package mutating func drop(at time: Int64, where isLeaving: (Reader) -> Bool) {
    for reader in readers where isLeaving(reader) {
      standings[reader] = Stamped(.dropped, at: time, replacing: standings[reader])
    }
  }

  /// Where the policy asks for verification, a key that has joined with it needs no other identity.
  /// A merge, or a second way of joining, can leave it one.
  package mutating func dropTouchIdentities(
    at time: Int64, ofKeys isChosen: (String) -> Bool = { _ in true }
  ) {
    guard policy.value > .touch else { return }
    let verifying = Set(readers.filter(isVerified).map(\.keyID).filter(isChosen))
    let weak = readers.filter { !isVerified($0) && verifying.contains($0.keyID) }
    drop(at: time, where: weak.contains)
  }

  package mutating func removeKeys(_ ids: some Sequence<String>) {
    let removed = removedKeys.union(ids)
    removedKeys = removed
    standings = standings.filter { !removed.contains($0.key.keyID) }
    sharedKeys = sharedKeys.filter { !removed.contains($0.key) }
  }

  /// Takes in what only `keys.json` knows: removals, and what format 1 left unstated.
  package mutating func follow(_ keyring: Keyring) {
    // A key that was forgotten here and never shared is of no use to any machine.
    removeKeys(keyring.removedIDs + keyring.retired.map(\.id).filter { sharedKeys[$0] == nil })
    for key in keyring.keys {
      guard let access = key.vault, let reader = readers.last(where: { $0.keyID == key.id }),
        standings[reader]?.value == .unstated
      else { continue }
      admit(reader, verified: access.verified, at: 0)
    }
  }

  /// How `keys.json` must say that this key is asked. Nil if it is no reader.
  package func access(of key: KeyRecord) -> KeyRecord.VaultAccess? {
    guard let reader = readers.last(where: { $0.keyID == key.id }) else { return nil }
    let verified = isVerified(reader)
    // An identity that verifies goes on doing so after the vault's policy is lowered.
    let asked = verified ? max(policy.value, .verify) : .touch
    var access = KeyRecord.VaultAccess(policy: asked, verified: verified)
    if key.vault?.verified == verified {
      access.ignoresVerification = key.vault?.ignoresVerification
    }
    return markingWeakness(of: access)
  }

  /// `list` and `doctor` cannot open the vault, so `keys.json` must say that a key falls short of it.
  package func markingWeakness(of access: KeyRecord.VaultAccess) -> KeyRecord.VaultAccess {
    var access = access
    if !access.verified { access.ignoresVerification = policy.value > .touch ? true : nil }
    return access
  }

  /// Every identity that the key has had, dropped or not.
  package func identities(ofKey id: String) -> [Reader] { standings.keys.filter { $0.keyID == id } }

  package mutating func merge(_ other: AccessList) {
    policy = .later(policy, other.policy)
    recovery = .later(recovery, other.recovery)
    standings.merge(other.standings, uniquingKeysWith: Stamped.later)
    sharedKeys.merge(other.sharedKeys, uniquingKeysWith: Stamped.later)
    removeKeys(other.removedKeys)
  }
}

extension AccessList {
  /// The name under which a key was first shared.
  package func sharedName(of id: String) throws -> String? {
    try sharedKeys[id].map { try Self.keyring(in: $0.value, of: id).keys[0].name }
  }

  package static func keyring(in json: Data, of id: String) throws -> Keyring {
    guard let keyring = Keyring.decoded(from: json), keyring.isSound,
      keyring.keys.map(\.id) == [id]
    else {
      throw KeyGateError(
        .storeTooNew, "The vault holds a key that this version of KeyGate cannot read.",
        hint: "Upgrade KeyGate on this machine.")
    }
    return keyring
  }
}
