import KeyGateOS
import KeyGateProcess

/// The entries of a `.env` file.
public struct DotEnvFile: Sendable {
  /// A value that other programs would read in another way.
  public struct Doubt: Sendable {
    public let name: String
    public let line: Int
    package let kind: DotEnvDoubt

    /// How the value was read, and who would read something else. It never shows the value.
    public var explanation: String { kind.explanation }
  }

  public let path: String
  /// The values, by name.
  public internal(set) var secrets: [String: SecretBytes] = [:]
  var doubtsByName: [String: Doubt] = [:]
  /// The entries that were left out, because each is a reference to the secret that it would replace.
  package private(set) var ownReferences: [String] = []

  /// A later line wins over an earlier one of the same name, as in a shell.
  package init(_ entries: [DotEnvEntry] = [], path: String) {
    self.path = path
    for entry in entries {
      let isRepeated = secrets[entry.name]?.matches(entry.value) == false
      let doubt = entry.doubt ?? (isRepeated ? .repeated : nil)
      secrets[entry.name] = entry.value
      doubtsByName[entry.name] = doubt.map { Doubt(name: entry.name, line: entry.line, kind: $0) }
    }
  }

  /// The values to check after an import, in the file's order.
  public var doubts: [Doubt] { doubtsByName.values.sorted { $0.line < $1.line } }

  /// The entries that `--secret-prefix` would turn into variables that change which code runs.
  package var codeChangingNames: [String] {
    secrets.keys.filter { name in
      let variable = name.split(separator: "/").last ?? ""
      return CodeChangingVariables.contains(String(variable))
    }.sorted()
  }

  /// One of `doubts` as a sentence. `verb` says what was done with the value.
  package func remark(on doubt: Doubt, verb: String) -> String {
    let size = counted(secrets[doubt.name]?.count ?? 0, "byte")
    return "\(doubt.name) (line \(doubt.line)) was \(verb) as \(size), \(doubt.explanation)."
  }

  func checkHasNoPlaceholder() throws {
    for doubt in doubts {
      guard case .placeholder(let placeholder) = doubt.kind else { continue }
      throw placeholder.refusal(toImport: doubt.name, at: "\(path), line \(doubt.line)")
    }
  }

  /// Importing a file again, after its values became references, must not overwrite the secrets.
  mutating func leaveOutOwnReferences() {
    for doubt in doubts where doubt.kind == .reference {
      guard secrets[doubt.name].flatMap(SecretReference.name) == doubt.name else { continue }
      ownReferences.append(doubt.name)
      secrets[doubt.name] = nil
      doubtsByName[doubt.name] = nil
    }
  }
}
