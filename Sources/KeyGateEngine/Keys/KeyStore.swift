import KeyGateModel

extension Gate {
  package func loadKeyring() throws -> Keyring {
    let owner = locations.account?.name
    let keyring = try locations.keys.load(Keyring.self, memo: keyringMemo) ?? Keyring(owner: owner)
    guard keyring.owner == owner else {
      throw KeyGateError.unsafe(
        locations.keys.path, "it was made for the account \((keyring.owner ?? "").quoted)",
        fix: "Start over with `keygate reset` (with --system for the system store).")
    }
    return keyring
  }

  package func updateKeyring(_ change: (inout Keyring) throws -> Void) throws {
    try locations.keys.folder.locked(within: waitLimit) {
      var keyring = try loadKeyring()
      try change(&keyring)
      try locations.keys.save(keyring)
    }
  }
}
