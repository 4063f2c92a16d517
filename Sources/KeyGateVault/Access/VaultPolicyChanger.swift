import KeyGateKeys
import KeyGateOS
import KeyGateProof
import KeyGateStore

/// The result of changing the vault's policy.
public struct PolicyChange: Sendable {
  public let oldPolicy: Policy
  /// The keys that no longer open the vault.
  public let dropped: [AbsentReader]
}

/// Raises or lowers the vault's policy. A key has one identity with verification and another
/// without, so each key whose identity changes must be there to join again.
package struct VaultPolicyChanger {
  private let engine: Engine
  private let file: VaultFile
  private let policy: Policy

  package init(_ engine: Engine, to policy: Policy) {
    self.engine = engine
    self.policy = policy
    file = VaultFile(engine)
  }

  /// `mayDrop` is asked about the keys that would lose the vault. Unless it agrees, nothing changes.
  package func change(for caller: Caller, mayDrop: ([AbsentReader]) throws -> Bool) throws
    -> PolicyChange
  {
    func consent(toLose readers: [AbsentReader]) throws -> [AbsentReader] {
      guard try readers.isEmpty || mayDrop(readers) else {
        throw KeyGateError.wouldLose(readers, under: policy)
      }
      return readers
    }
    try file.checkIsUsable()
    let keys = try engine.keys.enrolled().filter { $0.vault != nil }
    guard !keys.isEmpty else { throw KeyGateError.vaultNeedsRecovery }
    let present = try attachedAndAble(among: keys, caller.cancellation)
    let left = keys.filter { !present.contains($0) && !staysWhileAbsent($0) }
    var dropped = try consent(
      toLose: left.map { AbsentReader(keyID: $0.id, name: $0.name.escaped) })

    let session = try KeySession(
      .changeVaultPolicy(policy, dropping: left.map(\.name)), for: caller, on: engine)
    defer { withExtendedLifetime(session) {} }
    let vault = try session.openVault()
    dropped += try consent(toLose: strangersLost(from: vault.contents.access, knowing: keys))
    let rejoined = try present.filter(mustJoinAgain).map { key in
      session.ask(.joinVault([key.name]), policy: .touch)
      return try session.reader(
        from: session.approve(among: [key], secret: VaultKeyUse.join(policy)), policy: policy)
    }
    try save(vault, rejoined: rejoined, dropping: Set(dropped.map(\.keyID)))
    return PolicyChange(oldPolicy: vault.contents.policy, dropped: dropped)
  }

  /// The new identities come before the old ones go, so that a crash locks no key out.
  private func save(_ vault: OpenVault, rejoined: [NewReader], dropping lost: Set<String>) throws {
    if policy == .touch, !rejoined.isEmpty {
      // First, so that a crash leaves no identity that falls short of the policy.
      try file.update(vault) { $0.access.setPolicy(policy, at: engine.stampTime) }
    }
    for reader in rejoined { try VaultReaders(engine).admit(reader, to: vault) }
    var access = vault.contents.access
    // The identity that opened the vault may be one that goes, so a throw-away one proves the file.
    try file.update(vault, provingWith: Age(engine.waitLimit).newIdentity()) { contents in
      let old = contents.access
      contents.access.drop(at: engine.stampTime) {
        lost.contains($0.keyID)
          || (policy > .touch && !old.isVerified($0) && $0.keyID != AccessList.nextRecoveryID)
      }
      contents.access.setPolicy(policy, at: engine.stampTime)
      access = contents.access
    }
    try engine.keys.update { keyring in
      for key in keyring.keys { keyring.setVaultAccess(access.access(of: key), of: key.id) }
    }
  }

  private func attachedAndAble(among keys: [KeyRecord], _ cancellation: Cancellation) throws
    -> [KeyRecord]
  {
    let results = try engine.survey(cancellation) { [policy] device in
      guard let match = try device.match(among: keys) else { throw KeyGateError.keyNotEnrolled }
      try device.info.checkCanMeet(policy)
      return match.keys
    }
    let able = results.flatMap { (try? $0.outcome.get()) ?? [] }
    guard !able.isEmpty else { throw results.compactMap(\.outcome.failure).mostTelling ?? .noKey }
    return keys.filter(able.contains)
  }

  private func staysWhileAbsent(_ key: KeyRecord) -> Bool {
    policy == .touch
      || (key.vault?.verified == true && (policy == .verify || key.has(.fingerprint)))
  }

  /// A finger is tried before the vault comes to depend on it.
  private func mustJoinAgain(_ key: KeyRecord) -> Bool {
    key.vault?.verified != (policy > .touch)
      || (policy == .fingerprint && key.vault?.policy != policy)
  }

  /// The readers that are enrolled only on another machine, and might not meet the policy.
  private func strangersLost(from access: AccessList, knowing keys: [KeyRecord]) -> [AbsentReader] {
    guard policy > .touch else { return [] }
    let known = keys.map(\.id) + [AccessList.nextRecoveryID]
    let staying = policy == .verify ? access.readers.filter(access.isVerified).map(\.keyID) : []
    let lost = Set(access.readers.map(\.keyID)).subtracting(known + staying)
    return lost.sorted().map { AbsentReader(keyID: $0, name: nil) }
  }
}
