/// `keys.json`: the enrolled keys.
package struct Keyring: StoredDocument, Sendable {
  package static let currentVersion = 1
  package static let capacity = 64
  package static let remedy =
    "Restore it from a backup. Failing that, `keygate reset` sets it aside and forgets every key, "
    + "and a vault then opens only with its recovery key."

  package var version = currentVersion
  /// In the system store, the account's name: a reused uid must not inherit keys.
  package var owner: String?
  package var keys: [KeyRecord] = []
  /// Removed keys grant nothing. They are kept to check the log.
  package var retired: [KeyRecord] = []

  private var remote: [KeyRecord]?
  /// Credentials that have signed here and are not enrolled here: a server's, a sync folder's, or an
  /// SSH key's. They too only serve to check the log.
  package var usedForServers: [KeyRecord]?
  /// The ids of the keys that began to join the vault, and are not yet known to have or not.
  package var joiningVault: [String]?

  package init(owner: String?) { self.owner = owner }

  /// On a server, the keys that answer through SSH. They are kept apart from `keys`, so that nothing
  /// that asks an attached key accepts them.
  package var remoteKeys: [KeyRecord] {
    get { remote ?? [] }
    set { remote = newValue.isEmpty ? nil : newValue }
  }

  package var allKeys: [KeyRecord] { keys + remoteKeys }

  package var isSound: Bool {
    allKeys.count <= Self.capacity && Set(allKeys.map(\.id)).count == allKeys.count
      && (allKeys + retired + (usedForServers ?? [])).allSatisfy(\.isSound)
  }

  package mutating func retire(where isLeaving: (KeyRecord) -> Bool) {
    retired += allKeys.filter(isLeaving)
    keys.removeAll(where: isLeaving)
    remoteKeys.removeAll(where: isLeaving)
  }
}
