import KeyGateOS

/// One run of a rule, as the rule service has built it from the rule and the caller's values.
package struct RuleRun: Equatable, Sendable {
  package let rule: String
  package let account: String
  /// As a shell would spell it.
  package let command: String
  package let secrets: [String]

  package init(rule: String, account: String, command: String, secrets: [String]) {
    self.rule = rule
    self.account = account
    self.command = command
    self.secrets = secrets
  }
}
