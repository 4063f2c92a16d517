import KeyGate
import KeyGatePrompts

enum Help {
  static func text(for invocation: Invocation) throws -> String {
    if invocation.has(.man) { return roff }
    var words: [String] = []
    for word in invocation.operands where Command(rawValue: words.joined(separator: " ")) == nil {
      words.append(try Invocation.commandWord(word, after: words))
    }
    return Command(rawValue: words.joined(separator: " ")).map(page)
      ?? overview(of: words, isWhole: invocation.has(.all))
  }

  private static func overview(of group: [String], isWhole: Bool) -> String {
    let isOnlyForPrograms = ["credential", "system"].contains(group.first)
    let topics = Topic.allCases.filter { $0 != .programs || isWhole || isOnlyForPrograms }
    let sections = topics.compactMap { topic -> String? in
      let rows = topic.commands.filter { $0.words.starts(with: group) }
      guard !rows.isEmpty else { return nil }
      return "\(topic.rawValue):\n" + table(rows.map { ($0.rawValue, $0.entry.summary) })
    }
    return """
      KeyGate: Touch ID for Linux, with a FIDO2 security key.

      Usage: \((["keygate"] + group).joined(separator: " ")) COMMAND [OPTION...]

      \(sections.joined(separator: "\n\n"))

      `keygate COMMAND --help` shows its options. `keygate help --all` adds those that only programs call.

      Example: Set everything up, and then guard a command.
        keygate setup
        keygate exec -- terraform destroy
      """
  }

  private static func page(_ command: Command) -> String {
    let entry = command.entry
    return [
      "Usage: \(command.usage)", entry.summary + ".",
      table(entry.options.map { ($0.usage, $0.summary) }),
      "Example: \(command.example.purpose).\n  \(command.example.line)",
    ].filter { !$0.isEmpty }.joined(separator: "\n\n")
  }

  /// Two columns where they fit, else the text under its name.
  private static func table(_ rows: [(name: String, text: String)]) -> String {
    let width = rows.map(\.name.count).max() ?? 0
    let fits = rows.allSatisfy { width + 4 + $0.text.count <= Terminal.width(of: 1) ?? .max }
    return rows.map {
      fits ? "  \($0.name.padded(to: width))  \($0.text)" : "  \($0.name)\n    \($0.text)"
    }
    .joined(separator: "\n")
  }

  private static var roff: String {
    func item(_ name: String, _ text: String) -> String {
      ".TP\n.B \(name)\n\(text)".replacing("-", with: "\\-")
    }
    let commands = Topic.allCases.flatMap(\.commands).map { command in
      let flags = command.entry.options.map(\.flag).joined(separator: ", ")
      return item(
        command.usage, command.entry.summary + "." + (flags.isEmpty ? "" : "\nOptions: \(flags)."))
    }
    let options = Option.allCases.map { item($0.usage, $0.summary + ".") }
    return ([".SH COMMANDS"] + commands + [".SH OPTIONS"] + options).joined(separator: "\n")
  }
}
