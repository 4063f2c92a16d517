/// One command, and what the person who types it means by it.
struct Call {
  /// What it does if it works, as far as the model cares.
  enum Intent {
    case none
    case enroll(Key)
    /// The key joins the person's own store, and perhaps root's.
    case enrollEverywhere(Key)
    case removeKey(Credential)
    /// Every other key leaves both of the person's stores on this machine.
    case keepOnly(Set<Key>)
    case reset
    case setPIN(Key)
    /// A finger or alwaysUv, after which the key may give another secret.
    case changeKey(Key)
    case makeVault(recoveryFile: String)
    case newRecovery(file: String)
    case setVaultPolicy(Policy)
    /// The tokens are in the new value. There are none if KeyGate chooses the value.
    case change(String, tokens: [Token])
    /// Here and for a rename, a name that ends in a slash is a folder.
    case removeSecret(String)
    case renameSecret(String, to: String)
    case read(String)
    /// No tokens means that the login is erased.
    case changeLogin(Login, tokens: [Token])
    case readLogin(Login)
    case encrypt(Token)
    case sync
    case emptyFolder
    case openWindow(leases: Bool)
    case lock
    case configure(Settings)
    case setLease(Bool)
    case wrap(Bool)
    case enablePAM(Service, isPasswordless: Bool)
    case disablePAM([Service])
    case authenticate(Service)
    case diagnose
    case loseKey(Key)
    case findKeys
    case backUp(folder: String)
    /// The files of these stores are changed behind KeyGate's back.
    case damage([Store])
    case changeUID(Int)
  }

  /// What it must not give without a key.
  enum Prize {
    /// A grace window may stand in for the touch.
    case command
    /// A lease may stand in for the touch.
    case secrets
    /// It gets secrets, but only a lease that was opened by hand may stand in for the touch.
    case guardedSecrets
    /// It always takes a touch, and the vault's policy applies.
    case vaultChange
    /// It always takes a touch.
    case approval
    /// It always takes a touch, of a key that need not be enrolled. Only the SSH key sets the policy.
    case sshSignature
  }

  /// Whose keys and attempts it uses.
  let store: Store
  /// Whose home it runs in. Nil is root.
  var home: Store?
  var command: String
  /// Another program's line that runs first. Its touches are not KeyGate's.
  var preparation: String?
  /// The format of a `printf` that feeds it.
  var input: String?
  var intent = Intent.none
  var prize: Prize?
  /// A value that it takes out of a file, which may hold the only copy.
  var onlyCopy: (file: String, token: Token)?
  /// The policy that the request names.
  var policy: Policy?
  /// What a prompt for it must mention.
  var subjects: [String] = []
  var isOnTerminal = false
  /// Whether the person answers yes to its questions.
  var agrees = true
  /// Whether one of the root services asks the key for it.
  var isServedByRoot = false
  /// Whether another program runs it, and cannot be told to wait.
  var isHelper = false
  /// Whether a signal goes to it alone, so that what it has started must notice its going.
  var isSignalledAlone = false
  /// Whether its output must hold no secret.
  var isMasked = false
  /// The exit statuses that show that it worked.
  var goodStatuses: Set<Int32> = [0]

  /// `keygate ARGUMENTS` on a store: as its owner, or as root with `--system`.
  init(_ store: Store, keygate arguments: String) {
    self.store = store
    home = store.isSystem ? nil : store
    command = "keygate \(arguments)" + (store.isSystem ? " --system --user \(store.user)" : "")
  }

  init(_ store: Store, in home: Store?, _ command: String) {
    self.store = store
    self.home = home
    self.command = command
  }

  /// The stores whose keys it asks.
  var stores: [Store] {
    switch intent {
    case .enrollEverywhere, .keepOnly: [store] + (store.neighbour.map { [$0] } ?? [])
    default: [store]
    }
  }

  /// `outer` wraps the change of user, and `inner` the command.
  func line(outer: String = "", inner: String = "") -> String {
    let feed = input.map { "printf \($0.shellQuoted) | " } ?? ""
    let user = home.map { "as \($0.rawValue) " } ?? ""
    return feed + outer + user + inner + command
  }
}

/// One account on one host, for git or for Docker.
struct Login {
  /// The secret that holds every account of the host.
  let secretName: String
  let account: String

  var name: String { "\(secretName) \(account)" }
}
