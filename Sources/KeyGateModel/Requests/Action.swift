import KeyGateOS

/// What a touch approves. The prompt, the signed bytes and the log entry all come from this value.
package enum Action: Equatable, Sendable {
  case unlock
  /// `command` is spelled as a shell would spell it. The secrets go to its environment.
  case run(command: String, secrets: [String])
  case readSecrets([String])
  /// Commands, and the secrets that `patterns` name, need no touch for `length`.
  case lease(patterns: [String], length: Duration)
  case listSecrets
  case storeSecret(String)
  case importSecrets([String], from: String)
  case removeSecret(String)
  case createVault
  case addKeyToVault
  /// The keys that are dropped no longer open the vault.
  case recoverVault(dropping: [String])
  case renewRecoveryKey
  case enrollKey(named: String?)
  case importKeys([String])
  case removeKey(String)
  case pam(service: String)
  case setPIN
  case changePIN

  /// The stable name that the log gives this kind of action.
  package var kind: String {
    switch self {
    case .unlock: "unlock"
    case .run: "run"
    case .readSecrets: "read_secrets"
    case .lease: "lease"
    case .listSecrets: "list_secrets"
    case .storeSecret, .importSecrets: "store_secrets"
    case .removeSecret: "remove_secrets"
    case .createVault: "create_vault"
    case .addKeyToVault: "add_key_to_vault"
    case .recoverVault: "recover_vault"
    case .renewRecoveryKey: "renew_recovery_key"
    case .enrollKey: "enroll_key"
    case .importKeys: "import_keys"
    case .removeKey: "remove_key"
    case .pam: "pam"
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
    case .createVault: "Create the vault"
    case .addKeyToVault: "Open the vault to add a key"
    case .recoverVault(dropping: []): "Add this key to the vault"
    case .recoverVault(let dropped):
      "Add this key to the vault, and drop \(counted(dropped.count, "key"))"
    case .renewRecoveryKey: "Replace the recovery key"
    case .enrollKey: "Enrol a key"
    case .importKeys(let names): "Import \(counted(names.count, "key")) from pam_u2f"
    case .removeKey(let name): "Remove the key \(name.quoted)"
    case .pam(let service): service.shortened(to: 40)
    case .setPIN: "Set the key's PIN"
    case .changePIN: "Change the key's PIN"
    }
  }

  /// Whether it changes who has access. A PIN that is remembered for a while must not approve that.
  package var changesAccess: Bool {
    switch self {
    case .unlock, .run, .readSecrets, .lease, .listSecrets, .storeSecret, .importSecrets,
      .removeSecret, .pam:
      false
    case .createVault, .addKeyToVault, .recoverVault, .renewRecoveryKey, .enrollKey, .importKeys,
      .removeKey, .setPIN, .changePIN:
      true
    }
  }

  package var command: String? {
    guard case .run(let command, _) = self else { return nil }
    return command
  }

  /// The secrets whose values leave the vault.
  package var releasedSecrets: [String] {
    switch self {
    case .run(_, let names), .readSecrets(let names), .lease(let names, _): names
    default: []
    }
  }

  /// The secrets or keys that are stored, enrolled or removed.
  package var changedNames: [String] {
    switch self {
    case .storeSecret(let name), .removeSecret(let name), .removeKey(let name),
      .enrollKey(named: let name?):
      [name]
    case .importSecrets(let names, _), .importKeys(let names), .recoverVault(let names): names
    default: []
    }
  }
}
