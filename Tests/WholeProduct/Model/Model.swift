/// What the people know: what they asked for, and what KeyGate told them that it had done.
///
/// It does not predict whether a command works. It records enough to tell whether what did happen
/// was allowed.
struct Model {
  /// What is known about one store, apart from its files.
  struct Knowledge {
    /// The credentials that it has held, and that no report has taken out since.
    var credentials: [String: Credential] = [:]
    /// The ids of the credentials that were reported as removed.
    var removed: Set<String> = []
    var settings = Settings()
    /// The strongest policy of a window or a lease that may be open.
    var window: Policy?
    var mayHoldLease = false
    /// The strongest policy of an everyday lease that may be open.
    var everydayLease: Policy?
    var mayRememberPIN = false
    var isWrapped = false
  }

  var stores = Dictionary(uniqueKeysWithValues: Store.allCases.map { ($0, Knowledge()) })
  var files = Dictionary(uniqueKeysWithValues: Store.allCases.map { ($0, StoredFiles()) })
  var values = Ledger()
  var uids: [User: Int] = [.alice: 61001, .bob: 61002]

  /// The physical key behind each credential's id.
  var holders: [String: Key] = [:]
  var plugged: Set<Key> = []
  var lost: Set<Key> = []
  var keysWithPIN: Set<Key> = []
  // These two are read off the keys, since a command that was cut short may have changed them.
  var keysWithFinger: Set<Key> = []
  var alwaysVerifying: Set<Key> = []

  /// The accounts that root has given a key, and has not let off since.
  var mustUseKey: Set<User> = []
  /// The credentials that root's list names as removed. A restored file has them, and they stay dead.
  private(set) var removedFromSystem: Set<String> = []
  var secondFactor: Set<Service> = []
  var passwordless: Set<Service> = []
  private(set) var greeterUsesKey = false

  /// The copy that the last whole sync left in the folder.
  var folder: OpenedVault?
  /// The recovery keys that their owner replaced, on a machine where they worked.
  var retiredRecoveryFiles: Set<String> = []
  /// The logins that some machine has erased, and that a sync may therefore erase on another.
  var erasedLogins: Set<String> = []
  var backups: Set<String> = []
  /// The homes that have a file encrypted to their keys.
  var ageFiles: [Store: Token] = [:]

  subscript(store: Store) -> Knowledge {
    get { stores[store, default: Knowledge()] }
    set { stores[store] = newValue }
  }

  func files(of store: Store) -> StoredFiles { files[store, default: StoredFiles()] }
  func vault(of store: Store) -> OpenedVault? { files(of: store).vault }
  func uid(of user: User) -> Int { uids[user, default: 0] }

  /// The entries of a store's `keys.json` that belong to one physical key.
  func credentials(of key: Key, in store: Store) -> [Credential] {
    files(of: store).credentials.filter { holders[$0.id] == key }
  }

  func isEnrolled(_ key: Key, in store: Store) -> Bool { !credentials(of: key, in: store).isEmpty }

  func opensVault(_ key: Key, in store: Store) -> Bool {
    credentials(of: key, in: store).contains {
      $0.vault != nil && vault(of: store)?.readers.contains($0.id) == true
    }
  }

  /// Whether a key that is not lost is enrolled.
  func hasKey(_ store: Store) -> Bool {
    Key.allCases.contains { !lost.contains($0) && isEnrolled($0, in: store) }
  }

  /// A key that was imported from pam_u2f cannot.
  func canJoinVault(_ key: Key, in store: Store) -> Bool {
    !lost.contains(key)
      && credentials(of: key, in: store).contains { $0.abilities.contains("secrets") }
  }

  func canHaveVault(_ store: Store) -> Bool {
    Key.allCases.contains { canJoinVault($0, in: store) }
  }

  /// The keys that open the sync folder's copy, and are not lost.
  var keysOfFolder: [Key] {
    Key.allCases.filter { key in
      !lost.contains(key) && folder?.readers.contains { holders[$0] == key } == true
    }
  }

  func canOpenVault(_ store: Store) -> Bool {
    Key.allCases.contains { !lost.contains($0) && opensVault($0, in: store) }
  }

  mutating func refreshFiles() throws {
    for store in Store.allCases {
      try files[store]?.refresh(store, uid: uids[store.user, default: 0])
    }
    removedFromSystem = StoredFiles.removedFromSystem
    greeterUsesKey = StoredFiles.greeterUsesKey
  }
}

/// The settings of a home that bear on the promises.
struct Settings {
  var policy = Policy.touch
  var hasGrace = false
  var remembersPIN = false
  var queues = false
  var hasLease = false

  var lines: [String] {
    ["policy = \(policy)"] + (hasGrace ? ["grace = 12h"] : [])
      + (remembersPIN ? ["remember-pin = 12h"] : []) + (queues ? ["queue = yes"] : [])
      + (hasLease ? ["lease = 12h"] : [])
  }
}
