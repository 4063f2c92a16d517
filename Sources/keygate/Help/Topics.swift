/// The groups in which help lists the commands, the daily ones first.
enum Topic: String, CaseIterable {
  case everyDay = "Every day"
  case settingUp = "Setting up"
  case keys = "Keys"
  case secrets = "More on secrets"
  case guards = "Guards, rules and servers"
  case vault = "Who opens the vault and age files"
  case pam = "sudo, logging in and screen lockers (as root)"
  case programs = "For other programs to call"

  var commands: [Command] {
    switch self {
    case .everyDay:
      [
        .secretGet, .secretSet, .secretEdit, .secretList, .secretFind, .secretOTP, .exec, .env,
        .sshAgent, .status, .lock,
      ]
    case .settingUp: [.setup, .config, .doctor, .log, .completions, .help, .version]
    case .keys:
      [
        .enroll, .list, .lost, .rename, .remove, .pinSet, .pinChange, .pinAlways, .fingerprintAdd,
        .fingerprintList, .fingerprintRemove, .importU2F, .reset,
      ]
    case .secrets:
      [
        .secretGenerate, .secretRename, .secretRemove, .secretHistory, .secretUndo, .secretImport,
        .secretAdopt, .secretExport, .sync,
      ]
    case .guards: [.wrap, .unwrap, .unlock, .approve, .run, .ruleCheck, .ssh, .importSSH]
    case .vault:
      [
        .secretInit, .secretPolicy, .secretAddKey, .secretRecover, .secretNewRecovery,
        .ageRecipient,
        .ageIdentity, .ageBackup, .ageRecover,
      ]
    case .pam: [.pamEnable, .pamKeyring, .pamDisable, .pamStatus, .pamReset]
    case .programs:
      [
        .credentialGit, .credentialDocker, .credentialAWS, .credentialKubectl, .agePlugin, .mcp,
        .ruleDisplay,
        .pamUpgrade, .systemKeys, .systemRemove, .systemRename,
      ]
    }
  }
}
