import KeyGateOS
import KeyGateProof
import KeyGateVault

/// Turns the lines of one `--env-file` into the variables that it sets.
package struct EnvFileReader {
  /// What the file gives one variable.
  struct Setting {
    let value: ValueTemplate
    /// For a value that may not have been read as its writer meant.
    let remark: String?
  }

  /// A prompt names every one.
  private static let variableLimit = 1000

  let path: String
  let options: EnvFileOptions
  /// The variables that the sources before this file set. The path of a secret's file is nil, since
  /// it is not known yet.
  let earlier: [String: ValueTemplate?]
  /// A variable of the caller's environment.
  let inherited: (String) -> [UInt8]?

  package static func check(variableCount: Int, in path: String) throws {
    guard variableCount <= variableLimit else {
      throw KeyGateError(
        .limitExceeded, "\(path) sets more than 1,000 variables.",
        hint: "Check that it is the right file.")
    }
  }

  func read(_ text: SecretBytes) throws -> [String: Setting] {
    let entries = try DotEnv.entries(in: text, path: path)
    let file = DotEnvFile(entries, path: path)
    // Only an expansion can use a line that a later one overrides.
    let lastLines = Dictionary(entries.map { ($0.name, $0.line) }) { _, later in later }
    let used = entries.filter { options.contains(.expand) || lastLines[$0.name] == $0.line }
    try Self.check(variableCount: used.count, in: path)
    var settings: [String: Setting] = [:]
    for entry in used {
      if options.contains(.keepEnvironment), inherited(entry.name) != nil { continue }
      let isExpanded =
        options.contains(.expand) && entry.allowsVariables
        && entry.value.contains(UInt8(ascii: "$"))
      let value = try isExpanded ? expanded(entry, after: settings, in: entries) : asWritten(entry)
      var doubt = file.doubtsByName[entry.name]
      let isResolved =
        switch doubt?.kind {
        case .variable: isExpanded
        case .reference, .nearReference: !value.secrets.isEmpty
        default: false
        }
      if isResolved { doubt = nil }
      let remark = doubt.map { "\(path.escaped): \(file.remark(on: $0, verb: "read"))" }
      settings[entry.name] = Setting(value: value, remark: remark)
    }
    return settings
  }

  private func asWritten(_ entry: DotEnvEntry) throws -> ValueTemplate {
    guard let name = SecretReference.name(in: entry.value) else {
      return ValueTemplate(.text(entry.value))
    }
    guard !entry.allowsVariables || !name.contains("$") else {
      throw refusal(
        at: entry, "The reference \(name.quoted) holds a `$`.",
        "Add --expand to have its variables replaced. If the `$` is part of the name, put the value in single quotes."
      )
    }
    guard name.isSecretName else { throw refusal(.notAName(name), at: entry, in: []) }
    return ValueTemplate(.secret(name))
  }

  private func expanded(
    _ entry: DotEnvEntry, after settings: [String: Setting], in entries: [DotEnvEntry]
  ) throws -> ValueTemplate {
    do {
      return try Expansion.expand(entry) { name in
        if let setting = settings[name] { return setting.value }
        if let value = earlier[name] { return value }
        return inherited(name).map { ValueTemplate(.text(SecretBytes($0))) }
      }
    } catch let fault as Expansion.Fault { throw refusal(fault, at: entry, in: entries) }
  }

  private func refusal(_ fault: Expansion.Fault, at entry: DotEnvEntry, in entries: [DotEnvEntry])
    -> KeyGateError
  {
    let forDollar = "For a `$` that is only text, write `$$`, or put the value in single quotes."
    switch fault {
    case .unset(entry.name, _):
      return refusal(
        at: entry, "It refers to itself, which is a loop, since nothing set it before.",
        "Set it in the environment, or give a default, as in ${\(entry.name):-value}.")
    case .unset(let name, let hasBraces):
      guard let later = entries.first(where: { $0.name == name }) else {
        let variable =
          hasBraces ? "The variable \(name.shortened(to: 80))" : "The variable after a `$`"
        return refusal(
          at: entry, "\(variable) is not set.",
          "Set it on an earlier line or in the environment, or give a default, as in ${NAME:-value}. "
            + forDollar)
      }
      return refusal(
        at: entry, "\(name) is not set until line \(later.line).",
        "Move that line up. Lines that refer to each other are a loop, so give one of them a value."
      )
    case .required(let name, let message):
      return refusal(
        at: entry,
        "The variable \(name) needs a value\(message.isEmpty ? "" : ": " + message.quoted).",
        "Set it on an earlier line or in the environment.")
    case .malformed:
      return refusal(
        at: entry, "A `${` is not followed by NAME}, NAME:-default} or the like.", forDollar)
    case .secretInReference:
      return refusal(
        at: entry, "The name in a reference cannot be made from a secret.",
        "Build it from plain variables, such as ${STAGE}.")
    case .notAName(let name):
      let error = KeyGateError.notASecretName(name)
      return refusal(at: entry, error.message, error.hint)
    case .tooLarge:
      return refusal(
        at: entry, "The value expands to over 128 KiB, or to over 1,000 parts.",
        "Check that it is the right file.")
    }
  }

  private func refusal(at entry: DotEnvEntry, _ message: String, _ hint: String) -> KeyGateError {
    KeyGateError(.invalidInput, "\(path), at \(entry.name): \(message)", hint: hint)
  }
}
