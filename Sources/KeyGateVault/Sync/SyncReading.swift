import Glibc
import KeyGateEngine
import KeyGateModel
import KeyGateOS

/// The first half of a sync: it asks the key, and merges the folder's copies in memory.
///
/// A copy is believed because it opens. Only the vault itself holds its recipients, so nobody who
/// cannot read it can encrypt anything to them.
struct SyncReading {
  /// A hostile folder must not keep the key blinking.
  private static let identityLimit = 3

  private let session: Session
  private let folder: SyncFolder
  private let keyring: Keyring
  private var untried: [KeyHint]

  private(set) var result = Result()

  /// What was found. It does not keep the turn at the keys.
  struct Result {
    /// The vault that this machine has, if any.
    var local: OpenVault?
    /// That vault and every copy that opened.
    var merged: VaultContents?
    /// What the folder holds, if that is one copy.
    var onlyCopy: VaultContents?
    var identities: [VaultIdentity] = []
    var mergedCopies: [String] = []
    /// Why each of the others was not merged, by name.
    var obstacles: [String: Obstacle] = [:]
    var conflicts = Set<String>()
    /// Signatures by keys that are not enrolled here yet. They are logged once the keys are.
    var earlyProofs: [Proof] = []
  }

  enum Obstacle: Equatable {
    case doesNotOpen
    case otherVault
    case unreadable(String)
  }

  init(_ folder: SyncFolder, in session: Session) throws {
    self.session = session
    self.folder = folder
    keyring = try session.engine.keys.load()
    let removed = keyring.removedIDs
    let hints = folder.hints.sorted { $0.key < $1.key }.map(\.value).filter {
      !removed.contains($0.id)
    }
    untried = hints.filter(\.isVerified) + hints.filter { !$0.isVerified }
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
    noteTried(proof.key)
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
    noteTried(proof.key)
  }

  private mutating func sign(among keys: [KeyRecord]) throws -> Proof {
    let stranger = KeyGateError(
      .keyNotEnrolled, "This key does not open the vault in \(folder.path).",
      hint:
        "Use a key that opens it on the other machine. If that key was added lately, sync there first. "
        + "If every key is lost, enrol a new one, copy the folder's newest `keygate-vault` file to "
        + "\(session.engine.locations.vault.path) with mode 600, and give the recovery key to `keygate secret recover`."
    )
    let proof = try session.prove(among: keys, secret: VaultKeyUse.open, notEnrolledError: stranger)
    if keyring.keys.contains(where: { $0.id == proof.key.id }) {
      try session.engine.log.record(proof, usedRememberedPIN: session.usedRememberedPIN)
    } else {
      result.earlyProofs.append(proof)
    }
    return proof
  }

  private mutating func noteTried(_ key: KeyRecord) {
    untried.removeAll { [keyring] in
      $0.record(among: keyring.keys).id == key.id && $0.isVerified == key.vault?.verified
    }
  }

  /// Tries the latest identity on each copy that no earlier one opened.
  private mutating func mergeCopies() throws {
    for name in folder.copies
    where result.identities.count == 1 || result.obstacles[name] == .doesNotOpen {
      result.obstacles[name] = try merge(name, with: result.identities[result.identities.count - 1])
      if result.obstacles[name] == nil { result.mergedCopies.append(name) }
    }
    // The vault may hold all of a copy that was made before this key joined.
    for name in result.merged?.includedCopies ?? []
    where result.obstacles.removeValue(forKey: name) != nil {
      result.mergedCopies.append(name)
    }
  }

  private mutating func merge(_ name: String, with identity: VaultIdentity) throws -> Obstacle? {
    let copy: VaultContents
    do {
      let text = try Age(session.engine.waitLimit).decrypt(
        folder.openCopy(name), at: name, with: identity)
      copy = try VaultContents(parsing: text, path: "\(folder.path)/\(name)")
    } catch let error as SystemError {
      return .unreadable(error.code == EINVAL ? "It is not a plain file" : error.text)
    } catch let error as KeyGateError where error.code == .storeUnreadable {
      return .doesNotOpen
    }
    guard copy.origin == result.merged?.origin ?? copy.origin else { return .otherVault }
    if folder.copies.count == 1 { result.onlyCopy = copy }
    if result.merged == nil {
      result.merged = copy
    } else {
      result.conflicts.formUnion(result.merged?.merge(copy) ?? [])
    }
    return nil
  }
}
