import KeyGate
import KeyGateOS
import KeyGateProof

/// A command line, parsed. Parsing is pure.
struct Invocation {
  private(set) var command = Command.help
  private(set) var operands: [String] = []
  /// What `exec` is to run, or the arguments for `ssh` or `wrap --explain`, byte for byte.
  private(set) var program: [[UInt8]] = []
  private var options: [Option: [String]] = [:]
  /// The options of `Option.secrets`, whose order among each other matters.
  private(set) var secretOptions: [(Option, String)] = []
  /// The wrappers that this `exec` asks for too. Each reads its own files in its own way.
  private(set) var wrappers: [Invocation] = []

  init(parsing arguments: [[UInt8]]) throws {
    var rest = arguments[...]
    var words: [String] = []
    while Command(rawValue: words.joined(separator: " ")) == nil {
      let word = try rest.popFirst().map(Self.text)
      if word == nil && words.isEmpty || word == "--help" || word == "-h" {
        operands = words
        return
      }
      words.append(
        try Self.commandWord(words.isEmpty && word == "--version" ? "version" : word, after: words))
    }
    command = Command(rawValue: words.joined(separator: " "))!

    if command == .ssh, rest.first != Array("--help".utf8) {
      program = Array(rest)
      return
    }

    var takesOptions = true
    while let argument = rest.popFirst() {
      if has(.explain), !operands.isEmpty {
        program = [argument] + rest
        return
      } else if takesOptions, argument.count > 1, argument[0] == UInt8(ascii: "-") {
        switch try Self.text(argument) {
        case "--": takesOptions = false
        case "--help", "-h":
          command = .help
          operands = words
          options = [:]
          return
        case let flag: try addOption(flag, taking: &rest)
        }
      } else if command == .exec {
        program = [argument] + rest
        return
      } else {
        operands.append(try Self.text(argument))
        // What follows a rule's name is for the rule, whatever it looks like.
        if command == .run { takesOptions = false }
      }
    }
    try checkOperandCount()
  }

  func has(_ option: Option) -> Bool { options[option] != nil }
  func values(_ option: Option) -> [String] { options[option] ?? [] }
  func value(_ option: Option) -> String? { values(option).last }

  func policy() throws -> Policy? { try value(.policy).map(Self.policy) }

  static func policy(named text: String) throws -> Policy {
    guard let policy = Policy(rawValue: text.lowercased()) else {
      throw KeyGateError(
        .usage, "\(text.quoted) is not a policy.", hint: "Use \(Policy.expectation).")
    }
    return policy
  }

  func duration(_ option: Option, within range: ClosedRange<Duration>) throws -> Duration? {
    try value(option).map { text in
      guard let duration = Duration(parsing: text), range.contains(duration) else {
        throw KeyGateError(
          .usage, "\(text.quoted) is not a value for \(option.flag).",
          hint: "Use \(range.expectation).")
      }
      return duration
    }
  }

  /// This `exec`, asking for all that a wrapper's `flags` would have asked for too. Its
  /// `--fresh` is for the calls that it gates, and not for those that only get its secrets.
  func adding(wrapperFlags flags: [String], usualPolicy: Policy, withFresh: Bool) throws
    -> Invocation
  {
    var wrapper = try Invocation(
      parsing: (["exec"] + flags + ["--"]).map { Array($0.utf8) } + program)
    if !withFresh { wrapper.options[.fresh] = nil }
    var merged = self
    merged.options.merge(wrapper.options.filter { !Option.envFiles.contains($0.key) }) { own, _ in
      own
    }
    merged.wrappers.append(wrapper)
    // With --via, the wrapper is the only one who asks.
    let own = try policy() ?? (has(.via) ? .touch : usualPolicy)
    merged.options[.policy] = [max(own, try wrapper.policy() ?? usualPolicy).rawValue]
    return merged
  }

  func misuse(_ message: String) -> KeyGateError {
    KeyGateError(.usage, message, hint: "Usage: \(command.usage)")
  }

  static func commandWord(_ word: String?, after words: [String]) throws -> String {
    let choices = Command.nextWords(after: words)
    if let word, choices.contains(word) { return word }
    let typed = (["keygate"] + words).joined(separator: " ")
    let meant = word.map { Command.meant(by: $0, after: words) } ?? []
    let near = word?.closest(among: choices).map { ["`\(typed) \($0)`"] } ?? []
    let guesses = meant.isEmpty ? near : meant.map { "`keygate \($0.rawValue)`" }
    throw KeyGateError(
      .usage,
      word.map { "\($0.quoted) is not a command of `\(typed)`." } ?? "`\(typed)` needs a command.",
      hint: guesses.isEmpty
        ? "`\(typed) --help` lists them." : "Did you mean \(guesses.joined(separator: " or "))?")
  }

  private mutating func addOption(_ argument: String, taking rest: inout ArraySlice<[UInt8]>) throws
  {
    let parts = argument.utf8.split(
      separator: UInt8(ascii: "="), maxSplits: 1, omittingEmptySubsequences: false
    )
    .map { String(decoding: $0, as: UTF8.self) }
    guard let option = command.entry.options.first(where: { $0.flag == parts[0] }) else {
      let near = parts[0].drop { $0 == "-" }.closest(
        among: command.entry.options.map(\.rawValue) + ["help"])
      throw KeyGateError(
        .usage, "`keygate \(command.rawValue)` has no option \(parts[0].quoted).",
        hint: near.map { "Did you mean --\($0)?" }
          ?? "`keygate \(command.rawValue) --help` lists them.")
    }
    guard option.isRepeatable || !has(option) else {
      throw misuse("\(option.flag) is given twice.")
    }
    guard let placeholder = option.placeholder else {
      guard parts.count == 1 else { throw misuse("\(option.flag) takes no value.") }
      options[option] = []
      return
    }
    guard let value = try parts.dropFirst().first ?? rest.popFirst().map(Self.text) else {
      throw misuse("\(option.flag) needs a value: \(placeholder).")
    }
    options[option, default: []].append(value)
    if Option.secrets.contains(option) { secretOptions.append((option, value)) }
  }

  private func checkOperandCount() throws {
    let wanted = command.entry.operands
    if let missing = wanted.filter({ $0.first != "[" }).dropFirst(operands.count).first {
      throw misuse("\(missing) is missing.")
    }
    // An extra word after `secret set NAME` is probably the secret, and so is the end of `NAME=value`.
    // Neither is repeated, or logged as a name. The `=` that pads base64 has no value after it.
    let isAssignment =
      operands.first?.drop { $0 != "=" }.drop { $0 == "=" }.first.map { $0 != "/" } == true
    guard command != .secretSet || (operands.count == 1 && !isAssignment) else {
      throw misuse(
        "A value is never taken from the arguments: type it at the prompt, or pipe it in.")
    }
    guard operands.count <= wanted.count || wanted.last?.hasSuffix("...]") == true else {
      throw misuse("\(operands[wanted.count].quoted) is one argument too many.")
    }
  }

  private static func text(_ bytes: [UInt8]) throws -> String {
    guard let text = String(validating: bytes, as: UTF8.self) else {
      throw KeyGateError(
        .usage, "An argument is not UTF-8 text.", hint: "Type it again in a UTF-8 locale.")
    }
    return text
  }
}
