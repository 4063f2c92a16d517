import KeyGateOS
import KeyGateProof
import KeyGateStore

// What a touch approves for a program or a terminal.
extension Action {
  package static let unlock = Action(.unlock, "Unlock")

  /// `command` is spelled as a shell would spell it. The secrets go to its environment.
  package static func run(command: String, secrets: [String], variables: FileVariables? = nil)
    -> Action
  {
    var action = Action(.run, "Run a command", command: command, releasing: secrets)
    action.fileVariables = variables
    return action
  }

  static func printEnvironment(secrets: [String], variables: FileVariables?) -> Action {
    var action = Action(.readSecrets, "Print variables for a shell", releasing: secrets)
    action.fileVariables = variables
    return action
  }

  /// An empty `folder` stands for the whole vault.
  static func exportSecrets(under folder: String) -> Action {
    let which = folder.isEmpty ? "" : " under \(folder)"
    return Action(
      .readSecrets, "Export every secret\(which) in clear",
      releasing: [SecretPattern.descendants(of: folder).text])
  }

  static func exportSecrets(_ patterns: [SecretPattern]) -> Action {
    Action(.readSecrets, "Export secrets in clear", releasing: patterns.map(\.text))
  }

  /// Commands, and the secrets that `patterns` name, need no touch for `length`.
  static func lease(patterns: [String], length: Duration) -> Action {
    Action(
      .lease, "Allow commands and these secrets with no touch for \(length.shortText)",
      releasing: patterns)
  }
}
