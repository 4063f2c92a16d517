import KeyGateOS
import KeyGateProjects
import KeyGateProof
import KeyGateVault

/// What adopting a file did, and where its secrets may still be in clear.
public struct AdoptionReport: Sendable {
  /// The names of the secrets, sorted.
  public let secrets: [String]
  /// The variables whose values git has, in a commit, a stash or its index. Nil if git could not tell.
  public let variablesInGit: [String]?
  /// Whether the old file has a second name, a hard link, under which it stays as it was.
  public let hasOtherLinks: Bool
}

extension VaultSecrets {
  /// The file changes only once the vault has been written, synced and read back.
  package func adopt(_ adoption: Adoption, for caller: Caller, within limit: WaitLimit) throws
    -> AdoptionReport
  {
    let values = Dictionary(adoption.chosen.map { ($0.secretName, $0.source.value) }) { same, _ in
      same
    }
    guard !values.isEmpty else {
      return AdoptionReport(secrets: [], variablesInGit: [], hasOtherLinks: false)
    }
    let names = values.keys.sorted()
    let text = try adoption.rewritten()
    try adoption.file.checkIsReplaceable()
    let inGit = GitHistory(of: adoption.file, within: limit)?.variables(among: adoption.chosen)
    let summary = "Move \(counted(names.count, "secret")) from \(adoption.path.quoted) to the vault"
    _ = try store(values, Action(.storeSecrets, summary, changing: names), for: caller) { vault in
      // Another file may refer to such a secret, and its program would get a new value.
      let taken = try names.filter {
        try vault.has($0) && !vault.value(of: $0).matches(values[$0]!)
      }
      guard taken.isEmpty else { throw KeyGateError.namesTaken(taken) }
    }
    do { try adoption.file.replace(with: text) } catch {
      throw KeyGateError(
        KeyGateError(error).code, "The secrets are in the vault. " + KeyGateError(error).message,
        hint: KeyGateError(error).hint)
    }
    return AdoptionReport(
      secrets: names, variablesInGit: inGit, hasOtherLinks: adoption.file.hasOtherLinks)
  }
}

extension KeyGateError {
  fileprivate static func namesTaken(_ names: [String]) -> Self {
    Self(
      .conflict,
      "Nothing was changed, because the vault has other values for: "
        + "\(names.joined(separator: ", ").shortened(to: 1000)).",
      hint: "Choose another --prefix. Or, if the file's values are to replace those, "
        + "first store each with `keygate secret set NAME`.")
  }
}
