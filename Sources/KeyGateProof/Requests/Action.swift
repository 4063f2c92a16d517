/// What a touch approves. The prompt, the signed bytes and the log entry all come from this value.
///
/// Each feature declares its own actions, in an extension.
package struct Action: Codable, Equatable, Sendable {
  /// The stable names that the log gives actions.
  package enum Kind: String, Codable, Sendable {
    case unlock, run, lease, sync, pam, remote
    case runRule = "run_rule"
    case readSecrets = "read_secrets"
    case listSecrets = "list_secrets"
    case storeSecrets = "store_secrets"
    case removeSecrets = "remove_secrets"
    case renameSecret = "rename_secret"
    case ageRecipient = "age_recipient"
    case ageDecrypt = "age_decrypt"
    case acceptAccess = "accept_access"
    case changeVaultPolicy = "change_vault_policy"
    case createVault = "create_vault"
    case addKeyToVault = "add_key_to_vault"
    case recoverVault = "recover_vault"
    case renewRecoveryKey = "renew_recovery_key"
    case enrollKey = "enroll_key"
    case importKeys = "import_keys"
    case removeKey = "remove_key"
    case remoteEnroll = "remote_enroll"
    case setPIN = "set_pin"
    case manageFingerprints = "manage_fingerprints"
    case sealPassword = "seal_password"
    case sshLogin = "ssh_login"
    case sshSign = "ssh_sign"
  }

  package let kind: Kind
  /// The action in plain words.
  package let summary: String
  /// As a shell would spell it.
  package let command: String?
  /// The secrets whose values leave the vault, each as a `SecretPattern`.
  package let releasedSecrets: [String]
  /// The secrets or keys that are stored, enrolled or removed.
  package let changedNames: [String]
  package var fileVariables: FileVariables?
  /// Set on a laptop, for a server's request.
  package var envelope: Envelope?
  package var ssh: SSHSigning?
  /// A credential helper's miss is an answer, not a failure.
  package var allowsMissingSecrets = false

  package init(
    _ kind: Kind, _ summary: String, command: String? = nil, releasing secrets: [String] = [],
    changing names: [String] = []
  ) {
    self.kind = kind
    self.summary = summary
    self.command = command
    releasedSecrets = secrets
    changedNames = names
  }
}
