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
  /// A lease can begin before its folder has any secret.
  private let allowsEmptyFolders: Bool

  package init(_ action: Action) {
    patterns = action.releasedSecrets.filter { $0 != SecretPattern.ageFiles }.map(
      SecretPattern.init)
    includesAgeFiles = action.releasedSecrets.contains(SecretPattern.ageFiles)
    allowsMissing = action.allowsMissingSecrets
    allowsEmptyFolders = action.kind == .lease
  }

  package var needsVault: Bool { !patterns.isEmpty || !includesAgeFiles }

  /// The first pattern that must match something, and matches none of `names`.
  package func unmet(by names: some Collection<String>) -> SecretPattern? {
    patterns.first { pattern in
      guard !names.contains(where: pattern.matches) else { return false }
      if case .children = pattern, allowsEmptyFolders { return false }
      return !allowsMissing
    }
  }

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
    if let pattern = unmet(by: chosen) {
      guard case .name(let name) = pattern else { throw KeyGateError.noSecret(pattern) }
      throw contents.missing(name)
    }
    return Dictionary(uniqueKeysWithValues: try chosen.map { ($0, try contents.value(of: $0)) })
  }

  /// The patterns of which the selected values are every match in the vault.
  package func completePatterns(in contents: VaultContents) -> [SecretPattern] {
    patterns.flatMap { pattern -> [SecretPattern] in
      guard case .children(let folder) = pattern else { return [] }
      let deep = SecretPattern.descendants(of: folder)
      let hasDeeper = contents.histories.keys.contains {
        deep.matches($0) && !pattern.matches($0) && contents.has($0)
      }
      return hasDeeper ? [pattern] : [pattern, deep]
    }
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

extension KeyGateError {
  /// `names` are those that a mistyped one may have stood for.
  package static func noSecret(_ pattern: SecretPattern, among names: [String] = []) -> Self {
    let hint = "`keygate secret list` shows the names."
    return switch pattern {
    case .name(let name):
      Self(
        .notFound, "No secret is named \(name.quoted).", hint: name.suggestion(among: names) ?? hint
      )
    case .children(let folder):
      Self(.notFound, "No secret is directly under \(folder.quoted).", hint: hint)
    case .descendants(of: ""):
      Self(.notFound, "The vault is empty.", hint: "Add to it with `keygate secret set NAME`.")
    case .descendants(let folder):
      Self(.notFound, "No secret is under \(folder.quoted).", hint: hint)
    }
  }
}
