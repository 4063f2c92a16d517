import KeyGateOS
import KeyGateProof

/// The rules that one caller may use.
package struct RuleList: Codable, Sendable {
  /// One rule, as its callers see it.
  package struct Entry: Codable, Sendable {
    package let name: String
    package let description: String
    package let command: String
    package let arguments: [Argument]
    package let account: String
    package let secrets: [String]
    package let policy: Policy?
  }

  /// One slot.
  package struct Argument: Codable, Sendable {
    package let name: String
    package let pattern: String
  }

  package private(set) var rules: [Entry] = []
  /// The rules that cannot be read, and so may or may not be for this caller.
  package private(set) var faulty: [String] = []

  /// No rules at all.
  package init() {}

  package init(for caller: Account, _ match: WholePattern.Match) throws {
    for name in try RuleFolder.names() {
      guard let rule = try? RuleFolder.rule(named: name) else {
        faulty.append(name)
        continue
      }
      guard rule.admits(caller) else { continue }
      let compiles = try rule.slots.allSatisfy {
        try [.matches, .differs].contains(match($0.pattern, ""))
      }
      guard compiles, let account = try? rule.lookUpAccount() else {
        faulty.append(name)
        continue
      }
      if !rule.exposesSecrets(to: caller, runningAs: account) { rules.append(Entry(rule, name)) }
    }
  }
}

extension RuleList.Entry {
  fileprivate init(_ rule: Rule, _ name: String) {
    self.init(
      name: name, description: rule.description, command: rule.command.value.spelling,
      arguments: rule.slots.map { RuleList.Argument(name: $0.name, pattern: $0.pattern.text) },
      account: rule.account.value, secrets: rule.secretNames, policy: rule.policy)
  }
}
