import Glibc
import KeyGateModel
import KeyGateOS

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
  package init(_ call: RuleCall, by caller: Account) throws {
    let name = call.rule
    rule = try Self.rule(named: name, for: caller)
    guard rule.admits(caller) else {
      throw KeyGateError(
        .notAllowed, "\(caller.name) is not one of the callers of the rule \(name.quoted).",
        hint: "`keygate run --list` shows the rules that you may use.")
    }
    do { account = try rule.lookUpAccount() } catch { throw Self.error(error, in: name) }
    guard !rule.exposesSecrets(to: caller, runningAs: account) else {
      throw KeyGateError(
        .notAllowed,
        "The rule \(name.quoted) runs as \(caller.name), who asks for it and so could read its secrets.",
        hint: "An administrator must give the rule an account of its own.")
    }
    commandLine = try rule.commandLine(with: call.values, ruleName: name)
    do { program = try TrustedProgram(rule.command.value.program) } catch {
      if case .unreachable(let path, let cause) = error { throw CannotStart(path, cause) }
      throw Self.error(error.fault.on(line: rule.command.line), in: name)
    }
    let command = commandLine.map { Array($0.utf8).shellQuoted }.joined(separator: " ")
    action = .runRule(
      RuleRun(rule: name, account: account.name, command: command, secrets: rule.secretNames))
  }

  private static func rule(named name: String, for caller: Account) throws -> Rule {
    guard try RuleFolder.names().contains(name) else {
      let near = name.closest(among: try RuleList(for: caller).rules.map(\.name))
      throw KeyGateError(
        .notFound, "There is no rule named \(name.quoted).",
        hint: near.map { "Did you mean `\($0)`?" }
          ?? "`keygate run --list` shows the rules that you may use.")
    }
    do { return try RuleFolder.rule(named: name) } catch {
      guard let line = error.all[0].line else { throw Self.error(error.all[0], in: name) }
      // Whoever asks may not be one of its callers, and the file may be for root's eyes only.
      throw Self.error(RuleFault("This line has a fault.", hint: "", line: line), in: name)
    }
  }

  private static func error(_ fault: RuleFault, in name: String) -> KeyGateError {
    KeyGateError(
      .invalidRule, fault.text(in: RuleFolder.path(of: name)),
      hint: "`sudo keygate rule check \(name)` says how to mend it.")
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
