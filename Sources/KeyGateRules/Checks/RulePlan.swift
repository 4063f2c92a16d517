import Glibc
import KeyGateOS
import KeyGateProof

/// What a request would run. Making one takes every check that comes before the key blinks.
package struct RulePlan: Equatable {
  package let rule: Rule
  package let account: Account
  package let program: TrustedProgram
  /// The program's path, then its arguments.
  package let commandLine: [String]
  /// What the person is shown, and the key signs.
  package let action: Action

  /// Throws a `KeyGateError` for a refusal, and `CannotStart` for a program that is not there.
  package init(_ call: RuleCall, by caller: Account, _ match: WholePattern.Match) throws {
    let name = call.rule
    rule = try Self.rule(named: name, for: caller, match)
    guard rule.admits(caller) else {
      throw KeyGateError(
        .notAllowed, "\(caller.name) is not one of the callers of the rule \(name.quoted).",
        hint: "`keygate run --list` shows the rules that you may use.")
    }
    do { account = try rule.lookUpAccount() } catch { throw KeyGateError(error, in: name) }
    guard !rule.exposesSecrets(to: caller, runningAs: account) else {
      throw KeyGateError(
        .notAllowed,
        "The rule \(name.quoted) runs as \(caller.name), who asks for it and so could read its secrets.",
        hint: "An administrator must give the rule an account of its own.")
    }
    commandLine = try rule.commandLine(with: call.values, ruleName: name, match)
    do { program = try TrustedProgram(rule.command.value.program) } catch {
      if case .unreachable(let path, let cause) = error { throw CannotStart(path, cause) }
      throw KeyGateError(error.fault.on(line: rule.command.line), in: name)
    }
    let command = commandLine.map { Array($0.utf8).shellQuoted }.joined(separator: " ")
    action = Action(
      .runRule, "Run the rule \(name.quoted) as \(account.name.escaped)", command: command,
      releasing: rule.secretNames)
  }

  private static func rule(named name: String, for caller: Account, _ match: WholePattern.Match)
    throws -> Rule
  {
    guard try RuleFolder.names().contains(name) else {
      let near = name.closest(among: try RuleList(for: caller, match).rules.map(\.name))
      throw KeyGateError(
        .notFound, "There is no rule named \(name.quoted).",
        hint: near.map { "Did you mean `\($0)`?" }
          ?? "`keygate run --list` shows the rules that you may use.")
    }
    do { return try RuleFolder.rule(named: name) } catch {
      guard let line = error.all[0].line else { throw KeyGateError(error.all[0], in: name) }
      throw KeyGateError.faultyLine(line, ofRule: name)
    }
  }
}

extension KeyGateError {
  fileprivate init(_ fault: RuleFault, in name: String) {
    self.init(
      .invalidRule, fault.text(in: RuleFolder.path(of: name)),
      hint: "`sudo keygate rule check \(name)` says how to mend it.")
  }

  /// It says no more, since whoever asks may not be a caller, and the file may be for root alone.
  static func faultyLine(_ line: Int, ofRule name: String) -> Self {
    Self(RuleFault("This line has a fault.", hint: "", line: line), in: name)
  }
}

/// A rule's program is missing, or cannot be run.
package struct CannotStart: DescribedError {
  private let path: String
  private let cause: SystemError

  package init(_ path: String, _ cause: SystemError) {
    self.path = path
    self.cause = cause
  }

  /// env(1)'s status for it.
  package var status: Int32 { cause.code == ENOENT ? 127 : 126 }

  package var error: KeyGateError {
    KeyGateError(
      .invalidRule, "\(path.quoted) cannot be run: \(cause.text).",
      hint: "An administrator can look into it with `sudo keygate rule check`.")
  }
}

extension Rule {
  package func lookUpAccount() throws(RuleFault) -> Account {
    guard let found = Account(named: account.value) else {
      throw RuleFault(
        "There is no account named \(account.value.quoted).",
        hint: "Make it: `sudo useradd --system --create-home \(account.value.shellQuoted)`.",
        line: account.line)
    }
    return found
  }

  /// A user can read the environment and the memory of their own programs.
  package func exposesSecrets(to caller: Account, runningAs account: Account) -> Bool {
    !secrets.isEmpty && account.id == caller.id
  }
}
