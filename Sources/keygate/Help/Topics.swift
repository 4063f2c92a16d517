/// The groups in which help lists the commands, the daily ones first.
enum Topic: String, CaseIterable {
  case everyDay = "Every day"
  case settingUp = "Setting up"
  case keys = "Keys"
  case secrets = "More on secrets"
  case guards = "Guards, rules and servers"
  case vault = "Who opens the vault and age files"
  case pam = "sudo and screen lockers (as root)"
  case programs = "For other programs to call"

  var commands: [Command] {
    switch self {
    case .everyDay: [.secretGet, .secretSet, .secretList, .exec, .env, .status, .lock]
    case .settingUp: [.setup, .config, .doctor, .log, .completions, .help, .version]
    case .keys: [.enroll, .list, .lost, .rename, .remove, .pinSet, .pinChange, .importU2F, .reset]
    case .secrets:
      [
        .secretGenerate, .secretRename, .secretRemove, .secretHistory, .secretUndo, .secretImport,
        .secretExport, .sync,
      ]
    case .guards: [.wrap, .unwrap, .unlock, .approve, .run, .ruleCheck, .ssh, .importSSH]
    case .vault:
      [
        .secretInit, .secretPolicy, .secretAddKey, .secretRecover, .secretNewRecovery,
        .ageRecipient,
        .ageIdentity, .ageBackup, .ageRecover,
      ]
    case .pam: [.pamEnable, .pamDisable, .pamStatus, .pamReset]
    case .programs:
      [
        .credentialGit, .credentialDocker, .credentialAWS, .agePlugin, .mcp, .ruleDisplay,
        .pamUpgrade, .systemKeys, .systemRemove, .systemRename,
      ]
    }
  }
}

extension Command {
  /// The commands that people mean by the words of other tools.
  private static let synonyms: [String: [Command]] = [
    "ls": [.secretList, .list], "rm": [.secretRemove, .remove], "delete": [.secretRemove, .remove],
    "mv": [.secretRename, .rename], "show": [.secretGet], "cat": [.secretGet], "read": [.secretGet],
    "insert": [.secretSet], "add": [.secretSet, .enroll], "secrets": [.secretList], "keys": [.list],
    "settings": [.config], "init": [.setup, .secretInit],
  ]

  /// What a word that is no command most likely stands for, after the words of `group`.
  static func meant(by word: String, after group: [String]) -> [Command] {
    let word = word.lowercased()
    let known = synonyms[word] ?? [Command(rawValue: "secret \(word)")].compactMap { $0 }
    return known.filter { $0.words.starts(with: group) }
  }
}
