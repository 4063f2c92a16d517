import Glibc
import KeyGateMonitor
import KeyGateOS
import KeyGateRules

/// What `keygate rule check` finds in one file.
package struct RuleCheck {
  /// Claude Code calls a rule `mcp__keygate__NAME`, and a tool's name has at most 64 characters.
  private static let longestNameForAgents = 64 - "mcp__keygate__".count

  package let path: String
  /// With any of these, the service refuses the rule.
  package private(set) var faults: [RuleFault] = []
  /// The rule works, but may not do what was meant.
  package private(set) var warnings: [RuleFault] = []

  /// Every file in the folder of rules.
  package static func ofAllRules() throws -> [RuleCheck] {
    _ = try RuleFolder.names()
    guard access(RuleFolder.path, R_OK | X_OK) == 0 || errno == ENOENT else {
      return [RuleCheck(at: RuleFolder.path)]
    }
    return namesInFolder(RuleFolder.path).map { name in
      RuleFolder.isRuleName(name)
        ? RuleCheck(at: RuleFolder.path(of: name)) : RuleCheck(ignored: name)
    }
  }

  /// An installed rule, or else a file. `./deploy` is always the file.
  package init(of argument: String) {
    let isName =
      RuleFolder.isRuleName(argument)
      && (access(RuleFolder.path(of: argument), F_OK) == 0 || access(argument, F_OK) != 0)
    self.init(at: isName ? RuleFolder.path(of: argument) : argument)
  }

  private init(ignored name: String) {
    path = RuleFolder.path(of: name)
    warnings = [RuleFault("It is ignored, for its name.", hint: RuleFolder.nameAdvice)]
  }

  private init(at path: String) {
    self.path = path
    let file: Descriptor
    do { file = try Descriptor(open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)) } catch {
      let hint =
        error.code == EACCES ? "Run this with sudo." : "Check the path, or the rule's name."
      faults = [RuleFault("It cannot be read: \(error.text).", hint: hint)]
      return
    }
    checkPlace()
    checkLengthOfName()
    do {
      let rule = try RuleParser.parse(RuleFolder.text(of: file), faultOfPattern: \.fault)
      checkSystem(for: rule)
      warnings += RuleTraps(of: rule).all + rule.slots.compactMap(Self.costOfPattern)
    } catch { faults += error.all }
  }

  private var name: String { String(path.split(separator: "/").last ?? "") }

  private mutating func checkLengthOfName() {
    guard RuleFolder.isRuleName(name), name.count > Self.longestNameForAgents else { return }
    warnings.append(
      RuleFault(
        "Its name has \(name.count) characters. With the prefix that a coding agent gives its tools, that is past the agent's limit of 64.",
        hint:
          "To use it through `keygate mcp`, keep the name to \(Self.longestNameForAgents) characters."
      ))
  }

  /// Tries the longest values that a caller can give, each of one character. That finds the usual
  /// costly patterns, and the service's limits hold for the rest.
  private static func costOfPattern(in slot: Rule.Slot) -> RuleFault? {
    let characters = Set("aA0" + slot.pattern.text).filter(\.isASCII).sorted(by: >)
    let costly = characters.first { character in
      let value = String(repeating: character, count: Rule.valueBytesLimit)
      return (try? slot.pattern.trial(of: value)) == .tooCostly
    }
    guard let costly else { return nil }
    return RuleFault(
      "{\(slot.name)} takes more than \(WholePattern.limits) to check a long value, such as a run of \(String(costly).quoted). The service refuses a value that does.",
      hint: WholePattern.adviceOnCost, line: slot.line)
  }

  /// A draft anywhere else is checked for what it says alone.
  private mutating func checkPlace() {
    let folder = resolvedPath(Array((path.dropLast(name.count) + ".").utf8))
    guard folder == resolvedPath(Array(RuleFolder.path.utf8)), folder != nil else { return }
    if !RuleFolder.isRuleName(name) { warnings += RuleCheck(ignored: name).warnings }
    do { _ = try TrustedPath(RuleFolder.path(of: name)).open() } catch {
      faults.append(error.fault)
    }
  }

  /// What the service would look up for each request.
  private mutating func checkSystem(for rule: Rule) {
    do { _ = try TrustedProgram(rule.command.value.program) } catch {
      faults.append(error.fault.on(line: rule.command.line))
    }
    for caller in rule.callers.value where !caller.exists {
      warnings.append(
        RuleFault(
          "There is no \(caller.text).", hint: "Check the spelling. A group begins with `%`.",
          line: rule.callers.line))
    }
    do {
      let account = try rule.lookUpAccount()
      guard rule.admits(account), rule.exposesSecrets(to: account, runningAs: account) else {
        return
      }
      let fault = RuleFault(
        "\(account.name) is a caller and the account too, so could read the secrets, and is refused.",
        hint: "Give the rule an account of its own.", line: rule.account.line)
      if rule.callers.value == [.user(account.name)] {
        faults.append(fault)
      } else {
        warnings.append(fault)
      }
    } catch { faults.append(error) }
  }
}

extension Rule.Caller {
  fileprivate var exists: Bool {
    switch self {
    case .user(let name): Account(named: name) != nil
    case .group(let name): groupID(named: name) != nil
    }
  }

  fileprivate var text: String {
    switch self {
    case .user(let name): "user named \(name.quoted)"
    case .group(let name): "group named \(name.quoted)"
    }
  }
}

extension RuleFolder {
  fileprivate static let nameAdvice =
    "Use up to 64 of A-Z, a-z, 0-9, _ and -, not starting with a dash."
}
