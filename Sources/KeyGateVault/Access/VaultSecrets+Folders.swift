import KeyGateOS
import KeyGateProof
import KeyGateStore

// Removing and renaming all the secrets under a folder, or none. A name may itself end in a slash,
// and such a secret is meant in place of the folder.
extension VaultSecrets {
  /// Returns the names that it removed.
  package func remove(folder given: String, for caller: Caller) throws -> [String] {
    let folder = try SecretPattern.folder(named: given)
    var removed: [String] = []
    try change(.removeFolder(folder), for: caller) { contents, time in
      // An erased login has only a history.
      let withAnyValue = contents.histories.filter { $1.versions.contains { $0.value != nil } }
      removed = try Self.names(meantBy: folder, among: withAnyValue.keys.sorted())
      for name in removed { try contents.remove(name, at: time) }
    }
    return removed
  }

  /// Returns the new names. A `/` alone is the top of the vault.
  package func rename(folder givenOld: String, to givenNew: String, for caller: Caller) throws
    -> [String]
  {
    let old = try SecretPattern.folder(named: givenOld)
    let new = try givenNew == "/" ? "" : SecretPattern.folder(named: givenNew)
    guard old != new else { throw KeyGateError.sameName }
    var renamed: [String] = []
    try change(.renameFolder(old, to: new), for: caller) { contents, time in
      // Where one folder is inside the other, a secret must leave before another takes its name.
      let shortestFirst = try Self.names(meantBy: old, among: contents.names).sorted {
        $0.count < $1.count
      }
      for name in new.count > old.count ? shortestFirst.reversed() : shortestFirst {
        let newName = name == old ? givenNew : new + name.dropFirst(old.count)
        try VaultContents.check(name: newName)
        try contents.rename(name, to: newName, at: time)
        renamed.append(newName)
      }
    }
    return renamed.sorted()
  }

  private static func names(meantBy folder: String, among names: [String]) throws -> [String] {
    guard !names.contains(folder) else { return [folder] }
    let pattern = SecretPattern.descendants(of: folder)
    let inside = names.filter(pattern.matches)
    guard !inside.isEmpty else { throw KeyGateError.noSecret(pattern) }
    return inside
  }
}
