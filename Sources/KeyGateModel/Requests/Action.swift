import KeyGateOS

/// What a touch approves. The prompt, the signed bytes and the log entry all come from this value.
package enum Action: Equatable, Sendable {
  case unlock
  /// `command` is spelled as a shell would spell it. The secrets go to its environment.
  case run(command: String, secrets: [String], variables: FileVariables? = nil)
  case printEnvironment(secrets: [String], variables: FileVariables?)
  case exportSecrets(pattern: String)
  case readSecrets([String])
  /// Commands, and the secrets that `patterns` name, need no touch for `length`.
  case lease(patterns: [String], length: Duration)
  case listSecrets
  case storeSecret(String)
  case importSecrets([String], from: String)
  case removeSecret(String)
  case showHistory(String)
  case renameSecret(String, to: String)
  /// `number` counts back from the current value.
  case undoSecret(String, number: Int)
  /// A credential helper's requests. `tool` is git, Docker or AWS.
  case giveLogin(tool: String, place: String, secrets: [String])
  case storeLogin(tool: String, place: String, secret: String)
  case eraseLogin(tool: String, place: String, secret: String)
  case deriveAgeRecipient
  case decryptAgeFile
  /// The identity of a key's second recipient then serves for as long as its first does.
  case decryptForOtherRecipient
  /// With `andOthers`, the identity then serves for as long as the caller's other age files do.
  case decryptFido2HmacFile(andOthers: Bool)
  case sync(folder: String)
  /// Each change is in plain words, and gives more access than there was.
  case acceptSyncedAccess([String])
  case changeVaultPolicy(Policy, dropping: [String])
  case createVault
  case addKeyToVault
  /// The keys that are dropped no longer open the vault.
  case recoverVault(dropping: [String])
  case renewRecoveryKey
  case enrollKey(named: String?)
  case importKeys([String])
  case removeKey(String)
  /// `command` is the calling program's arguments, where they say what is to be run.
  case pam(service: String, command: String? = nil)
  /// A server's request, on the laptop.
  case approveForServer(RemoteHost, ServerClaims, serverDigest: String)
  case enrollForServer(RemoteHost)
  case runRule(RuleRun)
  /// What a caller typed, for the log of a request that was refused before any command was built.
  case askForRule(typed: String)
  case setPIN
  case changePIN

  /// The stable name that the log gives this kind of action.
  package var kind: String {
    switch self {
    case .unlock: "unlock"
    case .run: "run"
    case .readSecrets, .printEnvironment, .exportSecrets, .giveLogin: "read_secrets"
    case .lease: "lease"
    case .listSecrets, .showHistory: "list_secrets"
    case .storeSecret, .importSecrets, .undoSecret, .storeLogin: "store_secrets"
    case .removeSecret, .eraseLogin: "remove_secrets"
    case .renameSecret: "rename_secret"
    case .deriveAgeRecipient: "age_recipient"
    case .decryptAgeFile, .decryptForOtherRecipient, .decryptFido2HmacFile: "age_decrypt"
    case .sync: "sync"
    case .acceptSyncedAccess: "accept_access"
    case .changeVaultPolicy: "change_vault_policy"
    case .createVault: "create_vault"
    case .addKeyToVault: "add_key_to_vault"
    case .recoverVault: "recover_vault"
    case .renewRecoveryKey: "renew_recovery_key"
    case .enrollKey: "enroll_key"
    case .importKeys: "import_keys"
    case .removeKey: "remove_key"
    case .pam: "pam"
    case .approveForServer: "remote"
    case .enrollForServer: "remote_enroll"
    case .runRule, .askForRule: "run_rule"
    case .setPIN, .changePIN: "set_pin"
    }
  }

  /// The action in plain words.
  package var summary: String {
    switch self {
    case .unlock: "Unlock"
    case .run: "Run a command"
    case .readSecrets(let names): names.count == 1 ? "Read a secret" : "Read secrets"
    case .lease(_, let length):
      "Allow commands and these secrets with no touch for \(length.shortText)"
    case .listSecrets: "List the secrets"
    case .storeSecret(let name): "Store the secret \(name.quoted)"
    case .importSecrets(let names, let path):
      "Import \(counted(names.count, "secret")) from \(path.quoted)"
    case .removeSecret(let name): "Remove the secret \(name.quoted)"
    case .printEnvironment: "Print variables for a shell"
    case .exportSecrets(pattern: "**"): "Export every secret in clear"
    case .exportSecrets(let pattern): "Export every secret under \(pattern.dropLast(2)) in clear"
    case .showHistory(let name): "List the history of \(name.quoted)"
    case .renameSecret(let old, let new): "Rename the secret \(old.quoted) to \(new.quoted)"
    case .undoSecret(let name, 1): "Bring back the last value of \(name.quoted)"
    case .undoSecret(let name, let number): "Bring back value \(number) of \(name.quoted)"
    // A place is never shortened, since its end says whose it is.
    case .giveLogin(let tool, let place, _): "Give \(tool) the login for \(place)"
    case .storeLogin(let tool, let place, _): "Store \(tool)'s login for \(place)"
    case .eraseLogin(let tool, let place, _): "Erase \(tool)'s login for \(place)"
    case .deriveAgeRecipient: "Work out this key's age recipient"
    case .decryptAgeFile: "Decrypt an age file"
    case .decryptForOtherRecipient: "Decrypt any age file for this key's other recipient too"
    case .decryptFido2HmacFile(andOthers: false): "Decrypt a file of age-plugin-fido2-hmac"
    case .decryptFido2HmacFile(andOthers: true):
      "Decrypt a file of age-plugin-fido2-hmac, and later ones for the same identity"
    case .sync(let folder): "Sync the vault and keys with \(folder.shellQuoted)"
    case .acceptSyncedAccess(let changes):
      "Accept from the sync folder: \(changes.joined(separator: "; "))"
    case .changeVaultPolicy(let policy, dropping: []): "Change the vault's policy to \(policy)"
    case .changeVaultPolicy(let policy, let dropped):
      "Change the vault's policy to \(policy), and drop \(counted(dropped.count, "key"))"
    case .createVault: "Create the vault"
    case .addKeyToVault: "Open the vault to add a key"
    case .recoverVault(dropping: []): "Add this key to the vault"
    case .recoverVault(let dropped):
      "Add this key to the vault, and drop \(counted(dropped.count, "key"))"
    case .renewRecoveryKey: "Replace the recovery key"
    case .enrollKey: "Enrol a key"
    case .importKeys(let names): "Import \(counted(names.count, "key")) from pam_u2f"
    case .removeKey(let name): "Remove the key \(name.quoted)"
    case .pam(let service, _): service.shortened(to: 40)
    case .approveForServer(let host, let claims, _):
      "Approve a request from \(host.text), which claims \(claims.service.quoted) for \(claims.account.quoted)"
    case .enrollForServer(let host): "Enrol your key on \(host.text)"
    case .runRule(let run): "Run the rule \(run.rule.quoted) as \(run.account.escaped)"
    case .askForRule: "Ask for a rule"
    case .setPIN: "Set the key's PIN"
    case .changePIN: "Change the key's PIN"
    }
  }

  /// Whether it changes who has access. A PIN that is remembered for a while must not approve that.
  package var changesAccess: Bool {
    switch self {
    case .unlock, .run, .readSecrets, .lease, .listSecrets, .storeSecret, .importSecrets,
      .removeSecret, .pam, .printEnvironment, .exportSecrets, .showHistory, .renameSecret,
      .undoSecret,
      .giveLogin, .storeLogin, .eraseLogin, .deriveAgeRecipient, .decryptAgeFile,
      .decryptForOtherRecipient, .decryptFido2HmacFile, .sync, .runRule, .askForRule,
      .approveForServer:
      false
    case .createVault, .addKeyToVault, .recoverVault, .renewRecoveryKey, .enrollKey, .importKeys,
      .removeKey, .setPIN, .changePIN, .acceptSyncedAccess, .changeVaultPolicy, .enrollForServer:
      true
    }
  }

  /// What a prompt calls `command`.
  var commandLabel: String { envelope == nil ? "Command" : "Claimed command" }

  var envelope: Envelope? {
    guard case .approveForServer(let host, let claims, let digest) = self else { return nil }
    return .onLaptop(claims: claims, hostKey: host.hostKey, serverDigest: digest)
  }

  /// Whether a grace window or a lease may stand in for the key. A warning must be seen.
  package var mayBeRemembered: Bool {
    switch self {
    case .run, .printEnvironment: fileVariables?.codeChanging.isEmpty ?? true
    case .readSecrets, .exportSecrets, .giveLogin: true
    default: false
    }
  }

  /// What a prompt calls `changedNames`.
  var changedNamesLabel: String {
    switch self {
    case .recoverVault, .changeVaultPolicy: "To be dropped"
    default: "Names"
    }
  }
}
