import KeyGateModel
import KeyGateOS

/// `keys.json`: the enrolled keys of one person.
package struct KeyStore: Sendable {
  private let document: DocumentFile<Keyring>
  /// The account's name, in the system store.
  private let owner: String?
  private let waitLimit: WaitLimit

  package init(_ locations: Locations, waitLimit: WaitLimit) {
    document = DocumentFile(locations.keys)
    owner = locations.account?.name
    self.waitLimit = waitLimit
  }

  package func load() throws -> Keyring {
    let keyring = try document.load() ?? Keyring(owner: owner)
    guard keyring.owner == owner else {
      throw KeyGateError.unsafe(
        document.file.path, "it was made for the account \((keyring.owner ?? "").quoted)",
        fix: "Start over with `keygate reset` (with --system for the system store).")
    }
    return keyring
  }

  /// Throws if there is none.
  package func enrolled() throws -> [KeyRecord] {
    let keys = try load().keys
    guard !keys.isEmpty else { throw KeyGateError.nothingEnrolled }
    return keys
  }

  package func update(_ change: (inout Keyring) throws -> Void) throws {
    try document.file.folder.locked(within: waitLimit) {
      var keyring = try load()
      try change(&keyring)
      try document.save(keyring)
    }
  }

  /// For a caller that holds the folder's lock, to change the vault beside it too.
  package func saveWhileLocked(_ keyring: Keyring, beforeReplacing: () throws -> Void) throws {
    try document.save(keyring, beforeReplacing: beforeReplacing)
  }
}
