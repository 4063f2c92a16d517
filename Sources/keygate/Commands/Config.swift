import KeyGateOS
import KeyGateProof
import KeyGateStore

extension Run {
  func config() async throws {
    let context = try context()
    let names = try invocation.operands.first.map { [try Self.setting(named: $0)] }
    if let name = names?.first, invocation.operands.count == 2 {
      try await answering { try settingsFile().set([(name, invocation.operands[1].trimmed)]) }
    }
    let settings = try await answering { try await context.settings() }
    let values = (names ?? Settings.Name.allCases).map { ($0.rawValue, settings.text(of: $0)) }
    if invocation.has(.json) {
      try Output.verbatimJSON(["settings": Dictionary(uniqueKeysWithValues: values)])
    } else if invocation.operands.count == 1 {
      try Output.result(values[0].1)
    } else {
      try Output.result(values.map { "\($0) = \($1)" }.joined(separator: "\n"))
    }
    guard invocation.operands.count == 2, [.lease, .leaseSecrets].contains(names?.first),
      settings.lease > .zero
    else { return }
    Output.note(
      invocation.has(.system)
        ? "note: PAM and rules use no lease."
        : "note: After one touch, any of your programs, a coding agent too, can read your everyday "
          + "secrets (\(EverydaySecrets(settings).text)) for \(settings.lease.shortText).")
  }

  func settingsFile() throws -> SettingsFile {
    SettingsFile(
      invocation.has(.system) ? .system(try Account(inSystemStore: systemUser)) : try .user())
  }

  private static func setting(named text: String) throws -> Settings.Name {
    guard let name = Settings.Name(rawValue: text.lowercased()) else {
      throw KeyGateError(
        .usage, "\(text.quoted) is not a setting.",
        hint: NameValueLine.advice(on: text, among: Settings.Name.allCases.map(\.rawValue)))
    }
    return name
  }
}
