// What an action is about. All of it is shown, signed and logged.
extension Action {
  private struct Subject {
    var command: String?
    var released: [String] = []
    var variables: FileVariables?
    var changed: [String] = []
  }

  package var command: String? { subject.command }
  /// The secrets whose values leave the vault, each as a `SecretPattern`.
  package var releasedSecrets: [String] { subject.released }
  package var fileVariables: FileVariables? { subject.variables }
  /// The secrets or keys that are stored, enrolled or removed.
  package var changedNames: [String] { subject.changed }

  /// It names every case, so that a new action does not compile until it says what is signed.
  private var subject: Subject {
    switch self {
    case .run(let command, let secrets, let variables):
      Subject(command: command, released: secrets, variables: variables)
    case .printEnvironment(let secrets, let variables):
      Subject(released: secrets, variables: variables)
    case .runRule(let run): Subject(command: run.command, released: run.secrets)
    case .askForRule(let typed): Subject(command: typed)
    case .pam(_, let command): Subject(command: command)
    case .approveForServer(_, let claims, _): Subject(command: claims.command)
    case .readSecrets(let secrets), .lease(let secrets, _), .giveLogin(_, _, let secrets):
      Subject(released: secrets)
    case .exportSecrets(let pattern): Subject(released: [pattern])
    case .storeSecret(let name), .removeSecret(let name), .removeKey(let name),
      .enrollKey(named: let name?), .undoSecret(let name, _), .storeLogin(_, _, let name),
      .eraseLogin(_, _, let name):
      Subject(changed: [name])
    case .renameSecret(let old, let new): Subject(changed: [old, new])
    case .importSecrets(let names, _), .importKeys(let names), .recoverVault(let names),
      .changeVaultPolicy(_, let names):
      Subject(changed: names)
    // The summary says all that there is to say of these.
    case .unlock, .listSecrets, .showHistory, .deriveAgeRecipient, .decryptAgeFile,
      .decryptForOtherRecipient, .decryptFido2HmacFile, .sync, .acceptSyncedAccess, .createVault,
      .addKeyToVault, .renewRecoveryKey, .enrollKey(named: nil), .enrollForServer, .setPIN,
      .changePIN:
      Subject()
    }
  }
}
