import KeyGateOS

/// `/etc/keygate/pam-accounts`: what must stay true when the system store is lost, or is put back
/// from an old backup.
package struct PamAccountList: StoredDocument, Equatable {
  /// An account that must use a key wherever PAM asks for one, until root resets it.
  package struct Entry: Codable, Equatable, Sendable {
    package let name: String
    /// The uid that its keys are filed under. Nil once root has given that uid to another account.
    package var id: UInt32?
    /// It has only ever had remote keys, which a PAM line without `remote` does not ask for.
    package var isRemoteOnly: Bool
    /// The ids of its keys, so that a reset can remove those that the store has lost.
    package var keys: [String]

    package init(name: String, id: UInt32?, isRemoteOnly: Bool, keys: [String] = []) {
      self.name = name
      self.id = id
      self.isRemoteOnly = isRemoteOnly
      self.keys = keys
    }

    /// Either is enough, since `usermod` changes one and leaves the other.
    package func matches(_ account: Account) -> Bool { name == account.name || id == account.id }
  }

  package static let currentVersion = 1
  package static let remedy =
    "As root, restore it from a backup. Failing that, delete it and run `keygate pam upgrade`."

  package var version = currentVersion
  package var accounts: [Entry] = []
  /// The ids of the system keys that were removed or forgotten.
  package var removedKeys: [String] = []

  package init() {}

  package var isSound: Bool { accounts.allSatisfy { !$0.name.isEmpty } }

  /// Whether `account` may not pass without a key, on a PAM line with or without `remote`.
  package func requiresKey(of account: Account, allowingRemote: Bool) -> Bool {
    entries(allowingRemote: allowingRemote).contains { $0.matches(account) }
  }

  /// Those who must use a key on such a line.
  package func entries(allowingRemote: Bool) -> [Entry] {
    accounts.filter { allowingRemote || !$0.isRemoteOnly }
  }
}
