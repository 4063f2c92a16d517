import Glibc
import KeyGateKeys
import KeyGateOS
import KeyGateProof
import KeyGateStore
import KeyGateVault

/// The first half of a sync: it asks the key, and merges the folder's copies in memory.
///
/// A copy is believed because it opens. Only the vault itself holds its recipients, so nobody who
/// cannot read it can encrypt anything to them.
struct SyncReading {
  /// A hostile folder must not keep the key blinking.
  private static let identityLimit = 3
  /// Nor must it keep a sync reading for good.
  private static let listingLimit = 10

  private let session: KeySession
  private let keyring: Keyring
  /// The keys that have been asked, each as it was asked.
  private var asked: [KeyRecord] = []
  /// How many of the identities each copy has been tried with.
  private var tries: [String: Int] = [:]

  private(set) var result: Result

  /// What was found. It does not keep the turn at the keys.
  struct Result {
    /// As it was last listed.
    var folder: SyncFolder
    /// The vault that this machine has, if any.
    var local: OpenVault?
    /// That vault and every copy that opened.
    var merged: VaultContents?
    fileprivate var lastCopy: (name: String, contents: VaultContents)?
    var identities: [VaultIdentity] = []
    var mergedCopies: [String] = []
    /// Why each of the others was not merged, by name.
    var obstacles: [String: Obstacle] = [:]
    var conflicts = MergeConflicts()
    /// Whether a key that is not enrolled here gave one of the identities.
    var usedUnenrolledKey = false

    /// What the folder holds, if all that was merged of it is one copy.
    var onlyCopy: VaultContents? {
      folder.copies.filter(mergedCopies.contains) == [lastCopy?.name] ? lastCopy?.contents : nil
    }

    fileprivate init(_ folder: SyncFolder) { self.folder = folder }
  }

  enum Obstacle: Equatable {
    case doesNotOpen
    case otherVault
    case unreadable(String)
  }

  init(_ folder: SyncFolder, in session: KeySession) throws {
    self.session = session
    result = Result(folder)
    keyring = try session.engine.keys.load()
  }

  /// The identities that might open a copy, and have not been asked for.
  private var untried: [KeyHint] {
    // A copy can arrive long after the change of policy that took its hints out of the folder.
    let former = keyring.keys
      .filter { result.merged?.access.identities(ofKey: $0.id).count ?? 0 > 1 }
      .flatMap { [KeyHint($0, verified: true), KeyHint($0, verified: false)] }
    let all = result.folder.hints.sorted { $0.key < $1.key }.map(\.value) + former.compactMap { $0 }
    let hints = all.filter { hint in
      let id = hint.record(among: keyring.keys).id
      return !keyring.removedIDs.contains(hint.id)
        && !asked.contains { $0.id == id && $0.vault?.verified == hint.isVerified }
    }
    return hints.filter(\.isVerified) + hints.filter { !$0.isVerified }
  }

  mutating func read() throws {
    try openFirstIdentity()
    try mergeCopies()
    // The person has answered once, so a key that is not attached now is not waited for.
    session.caller.patience = .none
    session.caller.isUnattended = true
    while result.obstacles.values.contains(.doesNotOpen), !untried.isEmpty,
      result.identities.count < Self.identityLimit
    {
      session.ask(.openSyncedCopy, policy: .touch)
      do { try addIdentityFromHints() } catch let error as KeyGateError
        where [4, 5].contains(error.exitStatus) && error.code != .pinUnavailable
      {
        return
      }
      try mergeCopies()
    }
  }

  private mutating func openFirstIdentity() throws {
    guard try VaultFile(session.engine).exists else { return try addIdentityFromHints() }
    let proof = try session.approveOpeningVault()
    let vault = try session.openVault(after: proof)
    asked.append(proof.key)
    result.local = vault
    result.identities = [vault.identity]
    result.merged = vault.contents
    result.merged?.access.follow(keyring)
  }

  private mutating func addIdentityFromHints() throws {
    var seen = Set<String>()
    let keys = untried.map { $0.record(among: keyring.keys) }.filter { seen.insert($0.id).inserted }
    let proof = try sign(among: keys)
    result.identities.append(
      try session.vaultIdentity(after: proof) { try sign(among: [proof.key]) })
    asked.append(proof.key)
  }

  private mutating func sign(among keys: [KeyRecord]) throws -> Proof {
    let stranger = KeyGateError(
      .keyNotEnrolled, "This key does not open the vault in \(result.folder.path).",
      hint:
        "Use a key that opens it on the other machine. If that key was added lately, sync there first. "
        + "If every key is lost, enrol a new one, copy the folder's newest `keygate-vault` file to "
        + "\(session.engine.locations.vault.path) with mode 600, and give the recovery key to `keygate secret recover`."
    )
    return try session.approve(among: keys, secret: VaultKeyUse.open, notEnrolledError: stranger) {
      key in
      guard !keyring.keys.contains(where: { $0.id == key.id }) else { return key }
      result.usedUnenrolledKey = true
      // A hint's id is only its word, and must not stand for an enrolled key's in the log.
      var signer = key
      signer.id = String(try sha256(key.credential.json()).prefix(12))
      signer.vault = nil
      return try session.engine.keys.keepForLog(signer)
    }
  }

  /// Another machine's sync may replace the copies at any moment, not least while a person is being
  /// asked. So this lists the folder again until it holds nothing new.
  private mutating func mergeCopies() throws {
    for _ in 0..<Self.listingLimit {
      result.folder = try SyncFolder(result.folder.path, creating: false)
      let waiting = result.folder.copies.filter { name in
        guard let count = tries[name] else { return true }
        return result.obstacles[name] == .doesNotOpen && count < result.identities.count
      }
      if waiting.isEmpty { break }
      for name in waiting { try mergeCopy(name) }
    }
    let present = result.folder.copies
    result.obstacles = result.obstacles.filter { present.contains($0.key) }
    // The vault may hold all of a copy that was made before this key joined.
    for name in result.merged?.includedCopies ?? []
    where result.obstacles.removeValue(forKey: name) != nil {
      result.mergedCopies.append(name)
    }
  }

  /// Tries the identities that have not been tried on it yet.
  private mutating func mergeCopy(_ name: String) throws {
    for identity in result.identities.dropFirst(tries[name] ?? 0) {
      let obstacle = try merge(name, with: identity)
      result.obstacles[name] = obstacle
      if obstacle == nil { result.mergedCopies.append(name) }
      if obstacle != .doesNotOpen { break }
    }
    tries[name] = result.identities.count
  }

  private mutating func merge(_ name: String, with identity: VaultIdentity) throws -> Obstacle? {
    let copy: VaultContents
    do {
      let text = try Age(session.engine.waitLimit).decrypt(
        result.folder.openCopy(name), at: name, with: identity)
      copy = try VaultContents(parsing: text, path: "\(result.folder.path)/\(name)")
    } catch let error as SystemError {
      return .unreadable(error.code == EINVAL ? "It is not a plain file" : error.text)
    } catch let error as KeyGateError where error.code == .storeUnreadable {
      return .doesNotOpen
    }
    guard copy.origin == result.merged?.origin ?? copy.origin else { return .otherVault }
    result.lastCopy = (name, copy)
    if var merged = result.merged.take() {
      result.conflicts.merge(copy, into: &merged)
      result.merged = merged
    } else {
      result.merged = copy
    }
    return nil
  }
}
