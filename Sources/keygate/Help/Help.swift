import KeyGate
import KeyGatePrompts

enum Help {
  static func text(for invocation: Invocation) throws -> String {
    if invocation.has(.man) { return roff }
    var words: [String] = []
    for word in invocation.operands where Command(rawValue: words.joined(separator: " ")) == nil {
      words.append(try Invocation.commandWord(word, after: words))
    }
    return Command(rawValue: words.joined(separator: " ")).map(page) ?? overview(of: words)
  }

  private static func overview(of group: [String]) -> String {
    let commands = Command.allCases.filter { $0.words.starts(with: group) }
    return """
      KeyGate: Touch ID for Linux, with a FIDO2 security key.

      Usage: \((["keygate"] + group).joined(separator: " ")) COMMAND [OPTION...]

      \(table(commands.map { ($0.rawValue, $0.entry.summary) }))

      `keygate COMMAND --help` shows its options.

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
    let commands = Command.allCases.map { command in
      let flags = command.entry.options.map(\.flag).joined(separator: ", ")
      return item(
        command.usage, command.entry.summary + "." + (flags.isEmpty ? "" : "\nOptions: \(flags)."))
    }
    let options = Option.allCases.map { item($0.usage, $0.summary + ".") }
    return ([".SH COMMANDS"] + commands + [".SH OPTIONS"] + options).joined(separator: "\n")
  }
}
