import FoundationEssentials
import KeyGateOS
import KeyGateProof
import KeyGateStore
import KeyGateVault

/// What some sources ask for. The files are read once, so what is shown is what is set.
package struct EnvironmentPlan {
  private enum Value {
    case secret(String)
    case secretInFile(String)
    /// `remark` is for a text that may not have been read as its writer meant.
    case text(SecretBytes, remark: String?)
  }

  private enum Entry {
    case variable(String, Value, isFromFile: Bool)
    case folder(String)
  }

  /// A prompt names every one.
  private static let fileEntryLimit = 1000

  private var entries: [Entry] = []

  package init(_ sources: [SecretSource], timeout: Duration?, _ cancellation: Cancellation) throws {
    for source in sources {
      try source.check()
      switch source {
      case .secret(let name, let variable):
        entries.append(.variable(variable, .secret(name), isFromFile: false))
      case .file(let name, let variable):
        entries.append(.variable(variable, .secretInFile(name), isFromFile: false))
      case .prefix(let prefix): entries.append(.folder(try SecretPattern.folder(named: prefix)))
      case .envFile(let path):
        let text = try SecretBytes(contentsOf: path, timeout: timeout, cancellation)
        entries += try Self.entries(of: DotEnv.parse(text, path: path))
      }
    }
    // A secret that a later source overrides is not asked for.
    entries = keepingLast(entries) { if case .variable(let name, _, _) = $0 { name } else { nil } }
  }

  /// The secrets to release, as the prompt names them.
  package var secrets: [String] {
    let patterns: [String] = entries.compactMap {
      switch $0 {
      case .variable(_, .secret(let name), _), .variable(_, .secretInFile(let name), _): name
      case .variable(_, .text, _): nil
      case .folder(let folder): SecretPattern.children(of: folder).text
      }
    }
    return keepingLast(patterns) { $0 }
  }

  /// A sentence for each value of a file that may not have been read as its writer meant.
  package var remarks: [String] {
    entries.compactMap {
      if case .variable(_, .text(_, let remark), _) = $0 { remark } else { nil }
    }
  }

  package var fileVariables: FileVariables? {
    let names = entries.compactMap {
      if case .variable(let name, _, isFromFile: true) = $0 { name } else { nil }
    }
    guard !names.isEmpty else { return nil }
    return FileVariables(names: names, codeChanging: names.filter(CodeChangingVariables.contains))
  }

  /// The SHA-256 of all that the files set, so that the same contents can be known again.
  package var fileDigest: Data {
    get throws {
      let digest = try Digest()
      for case .variable(let name, let value, isFromFile: true) in entries {
        let (kind, bytes) =
          switch value {
          case .text(let text, _): ("text", text)
          case .secret(let secret), .secretInFile(let secret): ("secret", SecretBytes(secret))
          }
        let heading = Challenge.netstrings([name, kind, String(bytes.count)])
        try heading.withUnsafeBytes(digest.add)
        try bytes.withUnsafeBytes(digest.add)
      }
      return try digest.finish().withUnsafeBytes { Data($0) }
    }
  }

  /// `released` has the values of `secrets`.
  package func variables(with released: [String: SecretBytes]) -> [EnvironmentVariable] {
    func variable(_ name: String, secret: String, isForFile: Bool = false) -> [EnvironmentVariable]
    {
      guard let value = released[secret] else { return [] }
      return [
        EnvironmentVariable(name: name, value: value, secretName: secret, isForFile: isForFile)
      ]
    }
    let all = entries.flatMap { entry in
      switch entry {
      case .variable(let name, .secret(let secret), _): variable(name, secret: secret)
      case .variable(let name, .secretInFile(let secret), _):
        variable(name, secret: secret, isForFile: true)
      case .variable(let name, .text(let text, _), _):
        [EnvironmentVariable(name: name, value: text, secretName: nil, isForFile: false)]
      case .folder(let folder):
        released.keys.filter(SecretPattern.children(of: folder).matches).sorted().flatMap {
          variable(String($0.dropFirst(folder.count)), secret: $0)
        }
      }
    }
    return keepingLast(all, by: \.name)
  }

  private static func entries(of file: DotEnvFile) throws -> [Entry] {
    guard file.secrets.count <= fileEntryLimit else {
      throw KeyGateError(
        .limitExceeded, "\(file.path) sets more than 1,000 variables.",
        hint: "Check that it is the right file.")
    }
    return try file.secrets.sorted { $0.key < $1.key }.map { variable, text in
      guard let name = SecretReference.name(in: text) else {
        let remark = file.doubtsByName[variable].map {
          "\(file.path.escaped): \(file.remark(on: $0, verb: "read"))"
        }
        return .variable(variable, .text(text, remark: remark), isFromFile: true)
      }
      do { try VaultContents.check(name: name) } catch {
        let error = KeyGateError(error)
        throw KeyGateError(
          .invalidInput, "\(file.path), at \(variable): \(error.message)", hint: error.hint)
      }
      return .variable(variable, .secret(name), isFromFile: true)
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
