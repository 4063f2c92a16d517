extension Command {
  /// What its help ends with: a purpose, and the line to type for it.
  var example: (purpose: String, line: String) {
    switch self {
    case .setup:
      ("Be guided through a key, a spare, the vault, sudo and the locker", "keygate setup")
    case .enroll:
      ("Give a second key all that the first has", "keygate enroll --everywhere --name spare")
    case .unlock:
      (
        "Read the secrets under dev/ all day in this terminal, for one touch",
        "keygate unlock --for 8h --secret-prefix dev/"
      )
    case .exec:
      (
        "Run terraform with the secrets that .env names",
        "keygate exec --env-file .env -- terraform apply"
      )
    case .env:
      ("Put dev/TOKEN in this shell as TOKEN", "eval \"$(keygate env --secret-prefix dev/)\"")
    case .approve:
      ("In a spare terminal, wait for an editor's or an agent's requests", "keygate approve")
    case .lock: ("Before you walk away, make everything need the key again", "keygate lock")
    case .status:
      ("In a script, go on only if the key is there", "keygate status >/dev/null && echo ready")
    case .doctor:
      ("Find out why the key does not work, in a form for a bug report", "keygate doctor --report")
    case .list: ("See what each key opens, and where one is missing", "keygate list --everywhere")
    case .config:
      ("Touch once for the everyday secrets, until you leave", "keygate config lease 12h")
    case .lost: ("After losing a key, with another plugged in", "keygate lost")
    case .ageBackup: ("With your keys plugged in, make no file depend on one", "keygate age backup")
    case .ageRecover:
      (
        "Get identities that decrypt with no key at all",
        "keygate age recover recovery.txt > identities.txt"
      )
    case .systemKeys: ("You never run it. To see the keys instead", "keygate list --everywhere")
    case .systemRemove: ("You never run it. After losing a key", "keygate lost")
    case .systemRename: ("You never run it. To rename a key", "keygate rename spare drawer")
    case .rename: ("Give the key named spare a better name", "keygate rename spare drawer")
    case .remove: ("Stop using a key for commands and secrets", "keygate remove spare")
    case .reset: ("Start again after losing every key", "keygate reset --yes")
    case .pinSet: ("Type a new PIN twice, for a key that has none", "keygate pin set")
    case .pinChange: ("Type the old PIN, and the new one twice", "keygate pin change")
    case .pinAlways:
      ("Make a found key useless without its PIN or your finger", "keygate pin always on")
    case .fingerprintAdd:
      ("Use a finger in place of the PIN", "keygate fingerprint add 'right index'")
    case .fingerprintList: ("See which fingers the key takes", "keygate fingerprint list")
    case .fingerprintRemove:
      ("Stop the key taking one finger", "keygate fingerprint remove 'right index'")
    case .wrap:
      ("Make restarts with kubectl need a touch", "keygate wrap kubectl --match 'rollout restart'")
    case .unwrap: ("Let kubectl run with no touch again", "keygate unwrap kubectl")
    case .log:
      (
        "See what was refused in the last two hours, and who asked",
        "keygate log --since 2h --event refused"
      )
    case .secretInit:
      ("Make the vault, and keep its recovery key in a file", "keygate secret init > recovery.txt")
    case .secretSet: ("Store a file as the secret TLS_KEY", "keygate secret set TLS_KEY < key.pem")
    case .secretGet:
      ("Pass a secret to a program on its stdin", "keygate secret get dev/TOKEN | wc -c")
    case .secretList: ("See the names under dev/", "keygate secret list dev/")
    case .secretFind: ("See each name with github in it, in any case", "keygate secret find github")
    case .secretEdit:
      ("Add a line to a secret, in nano", "EDITOR=nano keygate secret edit dev/TOKEN")
    case .secretOTP:
      ("Get the six digits for a secret with an otpauth:// line", "keygate secret otp web/github")
    case .secretAdopt:
      ("Choose which values of .env are secrets, and move them", "keygate secret adopt .env")
    case .credentialKubectl:
      ("See what kubectl would be given", "keygate credential kubectl k8s/staging")
    case .secretGenerate:
      (
        "Make a password of 40 letters and digits, without seeing it",
        "keygate secret generate dev/DB_PASSWORD --length 40"
      )
    case .secretRename:
      ("Move a secret to another folder", "keygate secret rename dev/TOKEN prod/TOKEN")
    case .secretRemove: ("Delete a token that was revoked", "keygate secret remove dev/TOKEN")
    case .secretHistory:
      (
        "See when a token changed, and the numbers that undo takes",
        "keygate secret history dev/TOKEN"
      )
    case .secretUndo:
      ("Go back to the value before the last change", "keygate secret undo dev/TOKEN")
    case .secretImport:
      ("Store each variable of .env under dev/", "keygate secret import .env --prefix dev/")
    case .secretExport:
      ("Print the secrets under dev/ as JSON", "keygate secret export dev/ --format json")
    case .secretPolicy:
      (
        "Make the vault need the key's PIN, with every key plugged in",
        "keygate secret policy verify"
      )
    case .secretAddKey:
      ("With both keys plugged in, let the second open the vault too", "keygate secret add-key")
    case .secretRecover:
      (
        "After `keygate reset` and `keygate enroll`, get your secrets back",
        "keygate secret recover recovery.txt --yes"
      )
    case .secretNewRecovery:
      (
        "Replace a recovery key that someone may have seen",
        "keygate secret new-recovery > new-recovery.txt"
      )
    case .sync:
      (
        "Back up to a folder, and take in what your other machines left there",
        "keygate sync ~/Sync/keygate"
      )
    case .credentialGit:
      ("Have git keep its logins in the vault", "git config --global credential.helper keygate")
    case .credentialDocker:
      ("See the registries that have a login in the vault", "keygate credential docker list")
    case .credentialAWS:
      (
        "Have the AWS tools take their keys from aws/work/",
        "aws configure set credential_process 'keygate credential aws aws/work'"
      )
    case .ageRecipient:
      (
        "Save the recipients that others can encrypt files to",
        "keygate age recipient > recipients.txt"
      )
    case .ageIdentity:
      ("Save the identity that `age -d -i` and sops take", "keygate age identity > identity.txt")
    case .agePlugin:
      ("Decrypt a file. age starts the plugin by itself", "age -d -i identity.txt notes.age")
    case .run: ("Run the rule deploy with two values", "keygate run deploy staging v1.4.0")
    case .ruleCheck: ("Check the installed rule deploy", "sudo keygate rule check deploy")
    case .ruleDisplay:
      ("You never run it. To see requests in a terminal instead", "keygate approve")
    case .mcp:
      ("Give Claude Code your rules as tools", "claude mcp add --scope user keygate -- keygate mcp")
    case .ssh:
      (
        "Restart a server's database, approved by the key here",
        "keygate ssh -t db1 sudo systemctl restart postgresql"
      )
    case .sshAgent:
      ("Have this shell's ssh and git ask through KeyGate", #"eval "$(keygate ssh-agent)""#)
    case .pamEnable:
      (
        "Let the key's PIN and a touch stand for your sudo password",
        "sudo keygate pam enable sudo --passwordless"
      )
    case .pamDisable: ("Go back to the password alone for sudo", "sudo keygate pam disable sudo")
    case .pamKeyring:
      (
        "Let your keys open the keyring at login, or tell them of a new password",
        "sudo keygate pam keyring"
      )
    case .pamStatus:
      ("See which services ask for a key, and who is locked out", "sudo keygate pam status")
    case .pamReset: ("Let alice try again at once", "sudo keygate pam reset alice")
    case .pamUpgrade: ("Finish an upgrade that was made by hand", "sudo keygate pam upgrade")
    case .importU2F:
      (
        "Keep using the keys that pam_u2f knows",
        "sudo keygate import-u2f /etc/u2f_mappings --system"
      )
    case .importSSH:
      (
        "On a server, accept an OpenSSH security key for sudo",
        "sudo keygate import-ssh id_ed25519_sk.pub --system"
      )
    case .completions: ("Turn on completion in this bash", "source <(keygate completions bash)")
    case .help: ("Read about one command", "keygate help secret set")
    case .version: ("See which release is installed", "keygate version")
    }
  }
}
