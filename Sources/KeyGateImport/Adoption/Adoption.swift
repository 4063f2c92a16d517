import KeyGateOS
import KeyGateProjects
import KeyGateProof
import KeyGateStore
import KeyGateVault

/// A plan to move the secrets of a `.env` file into the vault, and leave references in their place.
public struct Adoption: Sendable {
  /// One line of the file that has a value.
  public struct Entry: Sendable {
    public var variable: String { source.name }
    public var line: Int { source.line }
    /// The name that the value would have in the vault.
    public let secretName: String
    /// Whether the value is to move. It starts as KeyGate's guess.
    public var isSecret: Bool
    /// Why KeyGate guessed so. It never shows the value.
    public var reason: String { guess.rawValue }
    package let guess: SecretGuess
    package let source: DotEnvEntry
  }

  public var path: String { file.path }
  /// The folder in the vault, such as `shop/`.
  public let prefix: String
  /// In the file's order. Empty values and references are left out.
  public var entries: [Entry] = []
  let file: ProjectFile

  /// With no `prefix`, it is made from the names of the file and its folder.
  package init(reading path: String, prefix given: String?) throws {
    file = try ProjectFile(path)
    prefix = try SecretPattern.folder(named: given ?? file.usualPrefix)
    guard prefix.isPlainSecretName else {
      throw KeyGateError(
        .usage, "The prefix \(prefix.quoted) would need quotes in the file.",
        hint: "Use only A-Z, a-z, 0-9 and _ . - /.")
    }
    let all = try DotEnv.entries(in: file.text, path: path)
    try EnvFileReader.check(variableCount: all.count, in: path)
    let last = Dictionary(all.map { ($0.name, $0.value) }) { _, later in later }
    for entry in all where entry.value.count > 0 && entry.doubt != .reference {
      // A line that a later one overrides may hold the only copy of its value.
      let suffix = last[entry.name]?.matches(entry.value) == true ? "" : ".line\(entry.line)"
      let guess = SecretGuess(entry, among: Set(last.keys))
      entries.append(
        Entry(
          secretName: prefix + entry.name + suffix, isSecret: guess.isSecret,
          guess: guess, source: entry))
    }
  }

  package var chosen: [Entry] { entries.filter(\.isSecret).sorted { $0.line < $1.line } }

  /// The file with a reference in place of each chosen value, and every other byte as it was.
  func rewritten() throws -> SecretBytes {
    let text = SecretBytes()
    var position = 0
    func replace(_ range: Range<Int>, with new: String) {
      text.append(file.text[position..<range.lowerBound])
      text.append(new.utf8)
      position = range.upperBound
    }
    for entry in chosen {
      guard entry.secretName.isPlainSecretName, entry.secretName.isSecretName,
        entry.source.written.lowerBound >= position
      else {
        throw KeyGateError(
          .invalidInput,
          "\(path), line \(entry.line): no reference can be made to \(entry.secretName.quoted).",
          hint: "Use a shorter --prefix, or leave that value in the file.")
      }
      if let mark = entry.source.base64Mark { replace(mark, with: "") }
      replace(entry.source.written, with: SecretReference.scheme + entry.secretName)
    }
    text.append(file.text[position..<file.text.count])
    return text
  }
}
