import KeyGateProof

/// One security key, with each credential that is known to be on it.
package struct PhysicalKey: Sendable {
  /// In the user's own store.
  package internal(set) var own: [KeyRecord] = []
  /// Taken out of that store, or forgotten by a reset.
  package internal(set) var retired: [KeyRecord] = []
  package internal(set) var system: [KeyRecord] = []
  /// In the system store, to answer through SSH.
  package internal(set) var remote: [KeyRecord] = []
  /// Enrolled on servers.
  var forServers: [KeyRecord] = []
  /// Their names, as far as the log still has them.
  package internal(set) var servers: [String] = []
  package internal(set) var isAttached = false
  /// Only a like name suggests that its credentials in the two stores are on one key.
  package internal(set) var isMatchedByName = false
  package internal(set) var lastUsed: Int64?

  /// The credentials that open something on this machine.
  package var enrolled: [KeyRecord] { own + system + remote }

  package var ids: Set<String> { Set((enrolled + retired + forServers).map(\.id)) }

  package var name: String { record?.name.escaped ?? "" }

  package var model: String { record?.model.escaped ?? "" }

  package var opensVault: Bool { own.contains { $0.vault != nil } }

  package var canJoinVault: Bool { own.contains { $0.has(.secrets) } }

  package var opensSystemVault: Bool { system.contains { $0.vault != nil } }

  package var isOnServers: Bool { !forServers.isEmpty }

  /// Its owner removed it, and the system still takes it.
  package var isLeftBehind: Bool {
    own.isEmpty && !system.isEmpty && retired.contains { $0.isForgotten != true }
  }

  /// Its credential in the system store, if that is known to be on this key and has another name.
  package var misnamed: KeyRecord? {
    guard !isMatchedByName, !own.isEmpty,
      !system.contains(where: { own.map(\.name).contains($0.name) })
    else { return nil }
    return system.first
  }

  private var record: KeyRecord? {
    own.first { $0.has(.secrets) } ?? enrolled.first ?? retired.last
  }

  mutating func absorb(_ other: PhysicalKey) {
    own += other.own
    retired += other.retired
    system += other.system
    remote += other.remote
    forServers += other.forServers
    servers = Set(servers + other.servers).sorted()
    isAttached = isAttached || other.isAttached
    lastUsed = [lastUsed, other.lastUsed].compactMap { $0 }.max()
  }
}
