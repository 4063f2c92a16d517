import FoundationEssentials
import KeyGateOS
import KeyGateProof
import KeyGateStore
import KeyGateVault

/// What some sources ask for. The files are read once, so what is shown is what is set.
package struct EnvironmentPlan {
  private struct Variable {
    let name: String
    let value: ValueTemplate
    /// The value goes in a file, and the variable holds the path.
    var isForFile = false
    var isFromEnvFile = false
    /// For a value that may not have been read as its writer meant.
    var remark: String?
  }

  private enum Entry {
    case variable(Variable)
    case folder(String)

    var variable: Variable? { if case .variable(let variable) = self { variable } else { nil } }
  }

  private var entries: [Entry] = []

  /// `inherited` gives a variable of the caller's environment.
  package init(
    _ sources: [SecretSource], inherited: @escaping (String) -> [UInt8]?, timeout: Duration?,
    _ cancellation: Cancellation
  ) throws {
    func addFile(at path: String, _ options: EnvFileOptions) throws {
      let earlier = named.map { ($0.name, $0.isForFile ? nil : $0.value) }
      let reader = EnvFileReader(
        path: path, options: options, earlier: Dictionary(earlier) { _, later in later },
        inherited: inherited)
      let settings = try reader.read(SecretBytes(contentsOf: path, timeout: timeout, cancellation))
      entries += settings.sorted { $0.key < $1.key }.map { name, setting in
        .variable(
          Variable(name: name, value: setting.value, isFromEnvFile: true, remark: setting.remark))
      }
    }
    for source in sources {
      try source.check()
      switch source {
      case .secret(let secret, let name):
        entries.append(.variable(Variable(name: name, value: ValueTemplate(.secret(secret)))))
      case .file(let secret, let name):
        entries.append(
          .variable(Variable(name: name, value: ValueTemplate(.secret(secret)), isForFile: true)))
      case .prefix(let prefix): entries.append(.folder(try SecretPattern.folder(named: prefix)))
      case .envFile(let path): try addFile(at: path, [])
      case .envFileWithOptions(let path, let options): try addFile(at: path, options)
      }
    }
    // A secret that a later source overrides is not asked for.
    entries = keepingLast(entries) { $0.variable?.name }
  }

  /// The variables whose names are known before the vault is open.
  private var named: [Variable] { entries.compactMap(\.variable) }

  /// The secrets to release, as the prompt names them.
  package var secrets: [String] {
    let patterns = entries.flatMap { entry in
      switch entry {
      case .variable(let variable): variable.value.secrets
      case .folder(let folder): [SecretPattern.children(of: folder).text]
      }
    }
    return keepingLast(patterns) { $0 }
  }

  /// A sentence for each value of a file that may not have been read as its writer meant.
  package var remarks: [String] { named.compactMap(\.remark) }

  package var fileVariables: FileVariables? {
    let names = named.filter(\.isFromEnvFile).map(\.name)
    guard !names.isEmpty else { return nil }
    return FileVariables(names: names, codeChanging: names.filter(CodeChangingVariables.contains))
  }

  /// The SHA-256 of all that the files set, so that the same contents can be known again.
  package var fileDigest: Data {
    get throws {
      let digest = try Digest()
      for variable in named where variable.isFromEnvFile {
        try Challenge.netstrings([variable.name, String(variable.value.parts.count)])
          .withUnsafeBytes(digest.add)
        for part in variable.value.parts {
          let (kind, bytes) =
            switch part {
            case .text(let text): ("text", text)
            case .secret(let secret): ("secret", SecretBytes(secret))
            }
          try Challenge.netstrings([kind, String(bytes.count)]).withUnsafeBytes(digest.add)
          try bytes.withUnsafeBytes(digest.add)
        }
      }
      return try digest.finish().withUnsafeBytes { Data($0) }
    }
  }

  /// `released` has the values of `secrets`.
  package func variables(with released: [String: SecretBytes]) throws -> [EnvironmentVariable] {
    let all = entries.flatMap { entry in
      switch entry {
      case .variable(let variable): [variable]
      case .folder(let folder):
        released.keys.filter(SecretPattern.children(of: folder).matches).sorted().map {
          Variable(name: String($0.dropFirst(folder.count)), value: ValueTemplate(.secret($0)))
        }
      }
    }
    return try keepingLast(all, by: \.name).map { variable in
      try SecretSource.check(variable: variable.name)
      guard let value = variable.value.filled(with: released, limit: Expansion.sizeLimit) else {
        throw KeyGateError(
          .invalidInput, "With its secrets, the value of \(variable.name.quoted) is over 128 KiB.",
          hint: "Linux allows no such variable. Pass a large secret with --secret-file.")
      }
      return EnvironmentVariable(
        name: variable.name, value: value, secretName: variable.value.secrets.first,
        isForFile: variable.isForFile)
    }
  }
}

/// Of elements with one name, keeps the last. Linux tells apart names that Swift takes for equal.
private func keepingLast<Element>(_ elements: [Element], by name: (Element) -> String?) -> [Element]
{
  var seen = Set<[UInt8]>()
  return elements.reversed().filter {
    name($0).map { seen.insert(Array($0.utf8)).inserted } ?? true
  }.reversed()
}
