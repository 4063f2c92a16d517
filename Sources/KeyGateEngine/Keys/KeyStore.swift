import KeyGateModel
import KeyGateOS

/// `keys.json`: the enrolled keys of one person.
package struct KeyStore: Sendable {
  private let document: DocumentFile<Keyring>
  /// Nil for a user's own keys.
  private let system: (account: Account, list: PamAccounts)?
  private let waitLimit: WaitLimit

  package init(_ locations: Locations, waitLimit: WaitLimit) {
    document = DocumentFile(locations.keys)
    system = locations.account.map { ($0, PamAccounts()) }
    self.waitLimit = waitLimit
  }

  package func load() throws -> Keyring {
    let owner = system?.account.name
    var keyring = try document.load() ?? Keyring(owner: owner)
    guard keyring.owner == owner else {
      throw KeyGateError.unsafe(
        document.file.path, "it was made for the account \((keyring.owner ?? "").quoted)",
        fix: "Start over with `keygate reset` (with --system for the system store).")
    }
    // An old backup of the store may hold a key that has been removed since.
    let removed = Set(try system?.list.loadIfPresent()?.removedKeys ?? [])
    keyring.retire { removed.contains($0.id) }
    return keyring
  }

  /// The name of the account that the file was made for. Nil if there is no file.
  package func recordedOwner() throws -> String? { try document.load()?.owner }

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
      try saveWhileLocked(keyring) {}
    }
  }

  /// For a caller that holds the folder's lock, to change the vault beside it too.
  package func saveWhileLocked(_ keyring: Keyring, beforeReplacing: () throws -> Void) throws {
    try document.save(keyring) {
      // The list goes first, so that no crash leaves a key enrolled and its account unlisted.
      if let (account, list) = system { try list.update { $0.record(keyring, of: account) } }
      try beforeReplacing()
    }
  }
}
