import KeyGateOS
import KeyGateProof
import KeyGateStore

/// The secrets that an action releases.
package struct SecretSelection: Sendable {
  package let patterns: [SecretPattern]
  /// Whether the action also asks for the key's age identity.
  package let includesAgeFiles: Bool
  /// A credential helper's miss is an answer, not a failure.
  private let allowsMissing: Bool

  package init(_ action: Action) {
    patterns = action.releasedSecrets.filter { $0 != SecretPattern.ageFiles }.map(
      SecretPattern.init)
    includesAgeFiles = action.releasedSecrets.contains(SecretPattern.ageFiles)
    allowsMissing = action.allowsMissingSecrets
  }

  /// Whether each pattern that must match something matches one of `names`.
  package func isMet(by names: some Collection<String>) -> Bool { unmet(by: names) == nil }

  /// Throws unless the vault meets the selection.
  package func values(in contents: VaultContents) throws -> [String: SecretBytes] {
    let all = contents.histories.keys.lazy.filter(contents.has)
    var chosen = Set<String>()
    for pattern in patterns {
      if case .name(let name) = pattern {
        if contents.has(name) { chosen.insert(name) }
      } else {
        chosen.formUnion(all.filter(pattern.matches))
      }
    }
    let hint = "`keygate secret list` shows the names."
    switch unmet(by: chosen) {
    case nil: break
    case .name(let name): throw contents.missing(name)
    case .children(let folder):
      throw KeyGateError(.notFound, "No secret is directly under \(folder.quoted).", hint: hint)
    case .descendants(of: ""):
      throw KeyGateError(
        .notFound, "The vault is empty.", hint: "Add to it with `keygate secret set NAME`.")
    case .descendants(let folder):
      throw KeyGateError(.notFound, "No secret is under \(folder.quoted).", hint: hint)
    }
    return Dictionary(uniqueKeysWithValues: try chosen.map { ($0, try contents.value(of: $0)) })
  }

  /// The patterns of which the selected values are every match in the vault.
  func completePatterns(in contents: VaultContents) -> [SecretPattern] {
    patterns.flatMap { pattern -> [SecretPattern] in
      guard case .children(let folder) = pattern else { return [] }
      let deep = SecretPattern.descendants(of: folder)
      let hasDeeper = contents.histories.keys.contains {
        deep.matches($0) && !pattern.matches($0) && contents.has($0)
      }
      return hasDeeper ? [pattern] : [pattern, deep]
    }
  }

  private func unmet(by names: some Collection<String>) -> SecretPattern? {
    allowsMissing ? nil : patterns.first { !names.contains(where: $0.matches) }
  }
}

extension SecretPattern {
  package static func checked(name: String) throws -> Self {
    try VaultContents.check(name: name)
    return .name(name)
  }

  /// `dev` and `dev/` are the same prefix, so that neither takes in `devops/`.
  package static func folder(named prefix: String) throws -> String {
    try VaultContents.check(name: prefix)
    return prefix.hasSuffix("/") ? prefix : prefix + "/"
  }
}
