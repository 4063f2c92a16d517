import KeyGateOS
import KeyGateProof
import KeyGateRules

// A rule as an MCP tool.
extension RuleList.Entry {
  var tool: JSONValue {
    let properties = Dictionary(uniqueKeysWithValues: arguments.map { ($0.name, $0.schema) })
    let schema: [String: JSONValue] = [
      "type": .text("object"), "properties": .object(properties),
      "required": .array(arguments.map { .text($0.name) }), "additionalProperties": .boolean(false),
    ]
    let effect =
      "Runs `\(command)` as \(account), once the user has approved it on their security key."
    let text = [description, effect].filter { !$0.isEmpty }.joined(separator: "\n\n")
    return .object([
      "name": .text(name), "description": .text(text), "inputSchema": .object(schema),
    ])
  }

  /// A call's named arguments, in the order of the slots. The service checks what they hold.
  func values(from given: JSONValue?) throws -> [String] {
    let names = arguments.map(\.name)
    func misuse(_ message: String) -> KeyGateError {
      let list = names.isEmpty ? "no arguments" : "these strings: " + names.joined(separator: ", ")
      return KeyGateError(.usage, message, hint: "The tool takes \(list).")
    }
    guard let fields = given == nil || given == .null ? [:] : given?.fields else {
      throw misuse("The arguments are not an object.")
    }
    if let extra = fields.keys.sorted().first(where: { !names.contains($0) }) {
      throw misuse("There is no argument named \(extra.quoted).")
    }
    return try names.map { name in
      switch fields[name] {
      case .text(let value): value
      case .integer(let number): String(number)
      case nil: throw misuse("The argument \(name) is missing.")
      default: throw misuse("The argument \(name) is not a string.")
      }
    }
  }
}

extension RuleList.Argument {
  private static let classes = [
    "[:alnum:]": "A-Za-z0-9", "[:alpha:]": "A-Za-z", "[:digit:]": "0-9", "[:lower:]": "a-z",
    "[:upper:]": "A-Z", "[:xdigit:]": "0-9A-Fa-f",
  ]

  fileprivate var schema: JSONValue {
    var fields: [String: JSONValue] = [
      "type": .text("string"),
      "description": .text("All of it must match the POSIX extended regular expression \(pattern)"),
    ]
    fields["pattern"] = javaScriptPattern.map { .text("^(?:\($0))$") }
    let choices = pattern.split(separator: "|", omittingEmptySubsequences: false).map(String.init)
    if choices.allSatisfy({ !$0.isEmpty && $0.isAlphanumeric(or: "_-/:=@, ") }) {
      fields["enum"] = .array(choices.map(JSONValue.text))
    }
    return .object(fields)
  }

  /// A schema's pattern is JavaScript's. Nil where that could read this one differently, or refuse it.
  private var javaScriptPattern: String? {
    let text = Self.classes.reduce(pattern) { $0.replacing($1.key, with: $1.value) }
    let literal = #"[^\[\]\\{}*+?()|^$]"#
    let escape = #"\\[.\[\]\\{}*+?()|^$/]"#
    let bracket = #"\[[^\[\]\\]+\]"#
    let repetition = #"([*+?]|\{[0-9]+(,[0-9]*)?\})"#
    let shared = "([(|^$]|(\(literal)|\(escape)|\(bracket)|[)])\(repetition)?)*"
    let isShared = (try? Regex(shared).wholeMatch(in: text)) != nil
    let isBalanced = text.count { $0 == "(" } == text.count { $0 == ")" }
    return isShared && isBalanced ? text : nil
  }
}
