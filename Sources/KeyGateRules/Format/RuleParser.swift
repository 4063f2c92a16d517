import KeyGateOS
import KeyGateProof

/// Reads a rule's text. It goes on after a fault, so that one check can name them all.
package struct RuleParser {
  private var lines: [RuleLine] = []
  private var faults: [RuleFault] = []

  private let faultOfPattern: (WholePattern) -> RuleFault?

  /// It compiles no pattern itself. `faultOfPattern` may.
  package static func parse(
    _ bytes: [UInt8], faultOfPattern: @escaping (WholePattern) -> RuleFault? = { _ in nil }
  ) throws(RuleFaults) -> Rule {
    var parser = RuleParser(faultOfPattern: faultOfPattern)
    for (number, text) in zip(1..., textLines(of: bytes)) { parser.add(text, number: number) }
    guard let rule = parser.rule(), parser.faults.isEmpty else {
      throw RuleFaults(parser.faults.sorted { $0.line ?? .max < $1.line ?? .max })
    }
    return rule
  }

  private mutating func add(_ text: Substring, number: Int) {
    do throws(RuleFault) {
      guard let line = try RuleLine(text, number: number) else { return }
      guard let earlier = lines.first(where: { $0.key == line.key }) else {
        return lines.append(line)
      }
      guard earlier.value == line.value else {
        throw RuleFault(
          "`\(line.key)` has another value on line \(earlier.number).",
          hint: "Keep one of the two.")
      }
    } catch { faults.append(error.on(line: number)) }
  }

  private mutating func rule() -> Rule? {
    // A line that could not be read may be the very one that seems to be missing.
    if faults.isEmpty {
      require(.callers, example: "alice, %deployers")
      require(.run, example: "/usr/local/bin/deploy {stage}")
      require(.account, example: "deploy")
    }
    let slotNames = lines.filter { $0.name == .argument }.map { $0.label.lowercased() }
    let description = read(.description) { $0.value }.first
    let callers = read(.callers, Self.callers).first
    let command = read(.run) { line throws(RuleFault) in
      Rule.Setting(
        value: try CommandTemplate(parsing: line.value, slots: slotNames), line: line.number)
    }.first
    let slots = read(.argument, atMost: Rule.slotLimit) { [faultOfPattern] line throws(RuleFault) in
      let slot = try Self.slot(on: line, of: command?.value)
      if let fault = faultOfPattern(slot.pattern) { throw fault }
      return slot
    }
    let account = read(.account) { Rule.Setting(value: $0.value, line: $0.number) }.first
    let secrets = read(.secret, atMost: Rule.secretLimit, Self.secret)
    let policy = read(.policy, Self.policy).first
    guard let callers, let command, let account else { return nil }
    return Rule(
      description: description ?? "", callers: callers, command: command, slots: slots,
      account: account, secrets: secrets, policy: policy)
  }

  private mutating func require(_ name: RuleLine.Name, example: String) {
    guard !lines.contains(where: { $0.name == name }) else { return }
    faults.append(
      RuleFault("It has no `\(name)` line.", hint: "Add one, as in `\(name) = \(example)`."))
  }

  private mutating func read<Value>(
    _ name: RuleLine.Name, atMost limit: Int = 1, _ parse: (RuleLine) throws(RuleFault) -> Value
  ) -> [Value] {
    let named = lines.filter { $0.name == name }
    if named.count > limit {
      faults.append(
        RuleFault(
          "A rule has at most \(limit) `\(name)` lines.", hint: "Split the rule in two.",
          line: named[limit].number))
    }
    var values: [Value] = []
    for line in named.prefix(limit) {
      do { values.append(try parse(line)) } catch { faults.append(error.on(line: line.number)) }
    }
    return values
  }

  private static func callers(on line: RuleLine) throws(RuleFault) -> Rule.Setting<[Rule.Caller]> {
    let names = line.value.split(separator: ",").map(\.trimmed).filter { !$0.isEmpty }
    var callers: [Rule.Caller] = []
    for name in names {
      // A directory's groups can have spaces, as in `%domain users`.
      let isGroup = name.hasPrefix("%")
      guard isGroup || !name.contains(where: \.isWhitespace) else {
        throw RuleFault("\(name.quoted) is not one user's name.", hint: "Put commas between names.")
      }
      callers.append(isGroup ? .group(String(name.dropFirst())) : .user(name))
    }
    guard !callers.isEmpty else {
      throw RuleFault("`callers` names nobody.", hint: "Give users and %groups.")
    }
    return Rule.Setting(value: callers, line: line.number)
  }

  private static func slot(on line: RuleLine, of command: CommandTemplate?) throws(RuleFault)
    -> Rule.Slot
  {
    let name = line.label.lowercased()
    guard name.isSlotName else {
      throw RuleFault(
        "\(line.label.quoted) cannot be an argument's name.",
        hint: "Use a letter, then up to 63 of A-Z, a-z, 0-9, _ and -.")
    }
    let pattern = try WholePattern(line.value)
    guard command?.uses(name) != false else {
      throw RuleFault(
        "The `run` line has no {\(name)}.", hint: "Put the slot there, or delete this line.")
    }
    return Rule.Slot(name: name, pattern: pattern, line: line.number)
  }

  private static func secret(on line: RuleLine) throws(RuleFault) -> Rule.Secret {
    guard line.label.isAlphanumeric(or: "_"), line.label.utf8.first?.isDigit == false else {
      throw RuleFault(
        "\(line.label.quoted) cannot be a variable's name.",
        hint: "Use A-Z, a-z, 0-9 and _, not starting with a digit.")
    }
    guard RuleVariable(rawValue: line.label) == nil else {
      throw RuleFault("The service sets \(line.label) itself.", hint: "Use another variable.")
    }
    guard (1...128).contains(line.value.utf8.count), line.value.first != "-",
      line.value.isAlphanumeric(or: "_.-/")
    else {
      throw RuleFault(
        "\(line.value.quoted) cannot be a secret's name in a rule.",
        hint: "Use 1 to 128 of A-Z, a-z, 0-9 and _ . - /, not starting with a dash.")
    }
    return Rule.Secret(variable: line.label, name: line.value, line: line.number)
  }

  private static func policy(on line: RuleLine) throws(RuleFault) -> Policy {
    guard let policy = Policy(rawValue: line.value.lowercased()) else {
      throw RuleFault("\(line.value.quoted) is not a policy.", hint: "Use \(Policy.expectation).")
    }
    return policy
  }
}
