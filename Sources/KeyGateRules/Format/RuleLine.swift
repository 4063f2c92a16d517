import KeyGateOS

/// One `name = value` line of a rule file.
struct RuleLine {
  /// What a line sets.
  enum Name: String, CaseIterable {
    case description, callers, run, argument, account, secret, policy
  }

  let name: Name
  /// The word after `argument` or `secret`, and otherwise empty.
  let label: String
  /// Without its comment or quotes. For `run`, it is the rest of the line as it stands.
  let value: String
  let number: Int

  /// Nil for a blank line or a comment.
  init?(_ line: Substring, number: Int) throws(RuleFault) {
    self.number = number
    let setting: NameValueLine?
    do { setting = try NameValueLine(line) } catch {
      throw RuleFault(
        error.message.prefix(1).uppercased() + error.message.dropFirst() + ".", hint: error.hint)
    }
    guard let setting else { return nil }
    (name, label) = try Self.nameAndLabel(in: setting.name)
    value = name == .run ? setting.rest : setting.value
    guard !value.isEmpty || name == .description else {
      throw RuleFault(
        "`\(setting.name)` has no value.", hint: "Give one. Put it in quotes if it begins with `#`."
      )
    }
  }

  /// Two lines with the same key set the same thing. Only a variable's name has a letter case.
  var key: String { "\(name) \(name == .secret ? label : label.lowercased())".trimmed }

  private static func nameAndLabel(in text: String) throws(RuleFault) -> (Name, String) {
    let words = text.split(whereSeparator: \.isWhitespace).map(String.init)
    let first = words.first ?? ""
    guard let name = Name(rawValue: first.lowercased()) else {
      throw RuleFault(
        "\(first.quoted) is not a setting of a rule.",
        hint: NameValueLine.advice(on: first, among: Name.allCases.map(\.rawValue)))
    }
    let examples: [Name: String] = [
      .argument: "argument stage = staging|production", .secret: "secret TOKEN = prod/token",
    ]
    guard words.count == (examples[name] == nil ? 1 : 2) else {
      throw RuleFault(
        "\(text.quoted) has the wrong number of words before its `=`.",
        hint: "Write it as in `\(examples[name] ?? "\(name) = VALUE")`.")
    }
    return (name, words.dropFirst().first ?? "")
  }
}
