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
    var keys: [String] = []

    /// Either is enough, since `usermod` changes one and leaves the other.
    package func matches(_ account: Account) -> Bool { name == account.name || id == account.id }
  }

  package static let currentVersion = 1
  package static let remedy =
    "As root, restore it from a backup. Failing that, delete it and run `keygate pam upgrade`."

  package var version = currentVersion
  package private(set) var accounts: [Entry] = []
  /// The ids of the system keys that were removed or forgotten.
  package private(set) var removedKeys: [String] = []

  package init() {}

  package var isSound: Bool { accounts.allSatisfy { !$0.name.isEmpty } }

  /// Whether `account` may not pass without a key, on a PAM line with or without `remote`.
  package func requiresKey(of account: Account, allowingRemote: Bool) -> Bool {
    accounts.contains { $0.matches(account) && (allowingRemote || !$0.isRemoteOnly) }
  }

  /// Takes in what `keyring` says of its account. It never takes an account off the list.
  package mutating func record(_ keyring: Keyring, of account: Account) {
    removedKeys.add(keyring.retired.map(\.id))
    guard !keyring.allKeys.isEmpty else { return }
    add(account, keys: keyring.allKeys.map(\.id), isRemoteOnly: keyring.keys.isEmpty)
  }

  package mutating func add(_ account: Account, keys: [String], isRemoteOnly: Bool) {
    guard let index = accounts.firstIndex(where: { $0.name == account.name }) else {
      let entry = Entry(name: account.name, id: account.id, isRemoteOnly: isRemoteOnly, keys: keys)
      return accounts.append(entry)
    }
    listHolder(ofFormerUIDOf: account)
    accounts[index].id = account.id
    accounts[index].isRemoteOnly = accounts[index].isRemoteOnly && isRemoteOnly
    accounts[index].keys.add(keys)
  }

  /// An account that had this uid before stays on the list, by its name.
  package mutating func remove(_ account: Account) {
    listHolder(ofFormerUIDOf: account)
    removedKeys.add(accounts.filter { $0.name == account.name }.flatMap(\.keys))
    accounts.removeAll { $0.name == account.name }
    for index in accounts.indices where accounts[index].id == account.id {
      accounts[index].id = nil
    }
  }

  /// After `usermod -l`, the account that enrolled has the entry's uid, and another may have its
  /// name. What is done for that other one must not excuse it.
  private mutating func listHolder(ofFormerUIDOf account: Account) {
    guard let entry = accounts.first(where: { $0.name == account.name }), entry.id != account.id,
      let holder = entry.id.flatMap({ Account(id: $0) }),
      !accounts.contains(where: { $0.name == holder.name })
    else { return }
    accounts.append(Entry(name: holder.name, id: holder.id, isRemoteOnly: entry.isRemoteOnly))
  }
}

extension [String] {
  fileprivate mutating func add(_ ids: [String]) {
    let known = Set(self)
    self += ids.filter { !known.contains($0) }
  }
}
