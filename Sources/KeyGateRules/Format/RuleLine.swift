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
    let content = line.trimmed
    guard !content.unicodeScalars.contains("\0") else {
      throw RuleFault("This is not UTF-8 text.", hint: "Save the file as UTF-8.")
    }
    guard let first = content.unicodeScalars.first, first != "#" else { return nil }
    guard !content.unicodeScalars.contains("\u{fffd}") else {
      throw RuleFault("This is not UTF-8 text.", hint: "Save the file as UTF-8.")
    }
    let sides = content.unicodeScalars.split(
      separator: "=", maxSplits: 1, omittingEmptySubsequences: false
    ).map { String($0).trimmed }
    guard sides.count == 2 else {
      throw RuleFault("\(content.quoted) has no `=`.", hint: "Write it as `name = value`.")
    }
    (name, label) = try Self.nameAndLabel(in: sides[0])
    value = name == .run ? sides[1] : Self.plainValue(in: sides[1])
    guard !value.isEmpty || name == .description else {
      throw RuleFault(
        "`\(sides[0])` has no value.", hint: "Give one. Put it in quotes if it begins with `#`.")
    }
  }

  /// Two lines with the same key set the same thing. Only a variable's name has a letter case.
  var key: String { "\(name) \(name == .secret ? label : label.lowercased())".trimmed }

  private static func nameAndLabel(in text: String) throws(RuleFault) -> (Name, String) {
    let words = text.split(whereSeparator: \.isWhitespace).map(String.init)
    let first = words.first ?? ""
    guard let name = Name(rawValue: first.lowercased()) else {
      let names = Name.allCases.map(\.rawValue)
      throw RuleFault(
        "\(first.quoted) is not a setting of a rule.",
        hint: first.closest(among: names).map { "Did you mean `\($0)`?" }
          ?? "The settings are \(names.joined(separator: ", ")).")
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

  /// A `#` starts a comment where it begins a word, unless the whole value is in quotes.
  private static func plainValue(in text: String) -> String {
    let scalars = Array(text.unicodeScalars)
    func part(_ range: Range<Int>) -> String { String(String.UnicodeScalarView(scalars[range])) }
    if let quote = scalars.first, quote == "\"" || quote == "'",
      let end = scalars.dropFirst().firstIndex(of: quote),
      [nil, "#"].contains(part(end + 1..<scalars.count).trimmed.unicodeScalars.first)
    {
      return part(1..<end)
    }
    let comment = scalars.indices.first {
      scalars[$0] == "#" && ($0 == 0 || scalars[$0 - 1].properties.isWhitespace)
    }
    return part(0..<(comment ?? scalars.count)).trimmed
  }
}
