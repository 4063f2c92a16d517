/// Every flag of every command.
enum Option: String, CaseIterable {
  case policy, reason, timeout, wait
  case name, system, user, json, yes
  case graceFor = "for"
  case fresh, secret, when, list, verify, man
  case passwordless, origin, all
  case dryRun = "dry-run"

  static let ask: [Option] = [.policy, .reason, .timeout, .wait]
  static let store: [Option] = [.system, .user]

  var flag: String { "--" + rawValue }
  var usage: String { placeholder.map { "\(flag) \($0)" } ?? flag }
  var isRepeatable: Bool { self == .secret || self == .when }

  /// Nil for a flag that takes no value.
  var placeholder: String? {
    switch self {
    case .policy: "POLICY"
    case .reason: "TEXT"
    case .timeout, .graceFor: "DURATION"
    case .name, .user: "NAME"
    case .secret: "[VAR=]NAME"
    case .when: "WORD"
    case .origin: "ID"
    case .wait, .system, .json, .yes, .fresh, .list, .verify, .man, .passwordless, .dryRun, .all:
      nil
    }
  }

  var summary: String {
    switch self {
    case .policy: "touch, verify (fingerprint or PIN) or fingerprint"
    case .reason: "Say why, in the prompt and the log"
    case .timeout: "Give up after this long (45, 45s, 5m, 1h)"
    case .wait: "Wait for a key, for your turn, and out a lockout"
    case .name: "Name the key (default: its product name)"
    case .system: "Use the root-only store that PAM reads"
    case .user: "Act for this user in the root-only store"
    case .json: "Print one JSON object"
    case .yes: "Do not ask for confirmation"
    case .graceFor: "Open a grace window in this terminal"
    case .fresh: "Ask the key even in a grace window"
    case .secret: "Put a secret in the environment of the command"
    case .when: "Gate only when an argument is this word"
    case .list: "Show the wrappers"
    case .verify: "Check the signature of each approval"
    case .passwordless: "Let the key replace the password"
    case .dryRun: "Show the change and stop"
    case .all: "Every service that KeyGate was enabled for"
    case .origin: "The origin in use (default: pam://HOSTNAME)"
    case .man: "Print the commands as roff, for the manual page"
    }
  }
}
