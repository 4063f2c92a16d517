import KeyGateOS
import KeyGateProof

// From a caller's values to the command's arguments.
extension Rule {
  /// How the rule is called, as in `keygate run deploy STAGE TAG`.
  package static func usage(of name: String, slots: [String]) -> String {
    (["keygate run", name] + slots.map { $0.uppercased() }).joined(separator: " ")
  }

  /// The program and its arguments. It throws unless the rule allows every value.
  package func commandLine(
    with values: [String], ruleName name: String, _ match: WholePattern.Match
  ) throws -> [String] {
    guard values.count == slots.count else {
      throw KeyGateError(
        .notAllowed,
        "The rule \(name.quoted) takes \(counted(slots.count, "argument")), not \(values.count).",
        hint: "Usage: \(Self.usage(of: name, slots: slots.map(\.name)))")
    }
    guard values.reduce(0, { $0 + $1.utf8.count }) <= Self.valueBytesLimit else {
      throw KeyGateError.tooManyValueBytes
    }
    var filled: [String: (slot: Slot, value: String)] = [:]
    for (slot, value) in zip(slots, values) {
      let trial = try match(slot.pattern, value)
      guard trial != .invalid else { throw KeyGateError.faultyLine(slot.line, ofRule: name) }
      guard trial != .tooCostly else {
        throw KeyGateError(
          .limitExceeded,
          "The rule \(name.quoted) would take more than \(WholePattern.limits) to check this value of \(slot.name).",
          hint:
            "Give a shorter one. An administrator can look into it with `sudo keygate rule check \(name)`."
        )
      }
      // A zero byte would end the argument before the end of what was signed.
      guard trial == .matches, !value.utf8.contains(0) else {
        throw KeyGateError(
          .notAllowed, "The rule \(name.quoted) does not allow \(value.quoted) as \(slot.name).",
          hint: "All of it must match `\(slot.pattern.text)`.")
      }
      filled[slot.name] = (slot, value)
    }
    return try [command.value.program] + command.value.arguments.map { try argument($0, filled) }
  }

  private func argument(
    _ parts: [CommandTemplate.Part], _ filled: [String: (slot: Slot, value: String)]
  ) throws -> String {
    var argument = ""
    // The slot that decides how the argument begins. An empty value leaves that to what follows.
    var leading: Slot?
    for part in parts {
      switch part {
      case .text(let text): argument += text
      case .slot(let name):
        // The parser accepts no slot that has no `argument` line.
        let (slot, value) = filled[name]!
        if argument.isEmpty { leading = slot }
        argument += value
      }
    }
    if let leading, argument.utf8.first == UInt8(ascii: "-"), !leading.pattern.beginsWithDash {
      throw KeyGateError(
        .notAllowed,
        "The value of \(leading.name) makes the argument \(argument.quoted), which the program could take for an option.",
        hint: "Give a value that does not begin with a dash.")
    }
    return argument
  }
}

extension KeyGateError {
  package static let tooManyValueBytes = Self(
    .limitExceeded, "The arguments are over the limit of 4,096 bytes.",
    hint: "Give longer text to the command on its standard input.")
}
