import KeyGateProof

extension KeyStore {
  /// The name of the account that the file was made for. Nil if there is no file.
  package func recordedOwner() throws -> String? { try document.load()?.owner }

  package func update(_ change: (inout Keyring) throws -> Void) throws {
    try document.file.folder.locked(within: waitLimit) {
      var keyring = try load()
      try change(&keyring)
      try saveWhileLocked(keyring)
    }
  }

  /// For a caller that holds the folder's lock, to change the vault beside it too.
  package func saveWhileLocked(_ keyring: Keyring, beforeReplacing: () throws -> Void = {}) throws {
    try document.save(keyring) {
      // The list goes first, so that no crash leaves a key enrolled and its account unlisted.
      if let (account, list) = system { try list.update { $0.record(keyring, of: account) } }
      try beforeReplacing()
    }
  }

  /// Keeps a credential that is not enrolled here, so that the log can check what it signs.
  package func keepForLog(_ key: KeyRecord) throws -> KeyRecord {
    guard try load().usedForServers?.contains(key) != true else { return key }
    try update { $0.usedForServers = ($0.usedForServers ?? []) + [key] }
    return key
  }
}
