import KeyGateKeys
import KeyGateMonitor
import KeyGateProof
import KeyGateRemote
import KeyGateVault

/// A person's keys, each against every place that takes it.
package struct KeyInventory: Sendable {
  /// Nil where that is not known, since only root can read it.
  package let system: SystemKeys?
  package let hasVault: Bool
  package let ageCopies: AgeCopyIndex
  package let devices: [AttachedDevice]
  /// Credentials are together here only if one key has shown them all.
  package let provenKeys: [PhysicalKey]

  /// `engine` has the user's own store. For root's view of a system store alone, it has that one.
  /// - Parameters:
  ///   - engine: The store.
  ///   - system: The same user's system keys.
  ///   - survey: Finds which of the credentials each attached key holds.
  package init(
    _ engine: Engine, system: SystemKeys?, survey: ([KeyRecord]) throws -> [AttachedDevice]
  ) throws {
    let isOwn = engine.locations.account == nil
    let keyring = isOwn ? try engine.keys.load() : Keyring(owner: nil)
    var singles = try Self.singles(in: keyring, system ?? .none, engine)
    devices = try survey(singles.flatMap(\.credentialsOnDevice))
    for index in singles.indices {
      singles[index].isAttached = devices.contains { !$0.held.isDisjoint(with: singles[index].ids) }
    }
    let notes = KeyNotes.update(on: engine) { [devices] notes in
      for device in devices { notes.link(device) }
    }

    var keys: [PhysicalKey] = []
    for single in singles {
      let linked = notes.sameKey.first { !single.ids.isDisjoint(with: $0) } ?? []
      if let index = keys.firstIndex(where: { !$0.ids.isDisjoint(with: linked) }) {
        keys[index].absorb(single)
      } else {
        keys.append(single)
      }
    }
    provenKeys = keys
    self.system = system
    hasVault = try isOwn && VaultFile(engine).exists
    ageCopies = AgeCopyIndex(of: engine)
  }

  /// The keys that open something. Where no key has shown otherwise, two credentials of one name and
  /// model are taken to be on one key. That is good enough to show, and never decides a removal.
  package var keys: [PhysicalKey] {
    var keys = provenKeys.filter { !($0.own + $0.retired).isEmpty }
    var strays = provenKeys.filter { ($0.own + $0.retired).isEmpty }
    let isTold = { (key: PhysicalKey) in devices.contains { $0.isSure(of: key) } }
    for index in keys.indices where keys[index].system.isEmpty && !isTold(keys[index]) {
      let key = keys[index]
      guard let match = strays.firstIndex(where: { !isTold($0) && $0.mayBe(key) }) else { continue }
      keys[index].absorb(strays.remove(at: match))
      keys[index].isMatchedByName = true
    }
    return (keys + strays).filter { !$0.enrolled.isEmpty }
  }

  /// The servers whose key is not one of `keys`, as far as is known.
  package var otherServers: [PhysicalKey] {
    provenKeys.filter { $0.enrolled.isEmpty && $0.isOnServers }
  }

  package func key(holding id: String) -> PhysicalKey? { keys.first { $0.ids.contains(id) } }

  /// Nil for a key that has no age recipient.
  package func areAgeFilesBackedUp(of key: PhysicalKey) -> Bool? {
    let records = key.own.filter { $0.ageRecipients != nil }
    guard !records.isEmpty else { return nil }
    return records.allSatisfy { ageCopies.isBackedUp($0, for: provenKeys.flatMap(\.own)) }
  }

  /// A key for each credential, with the enrolled ones first.
  private static func singles(in keyring: Keyring, _ system: SystemKeys, _ engine: Engine) throws
    -> [PhysicalKey]
  {
    let ledger = try engine.attempts.load()
    let forServers = (keyring.usedForServers ?? []).filter(\.credential.isForKeyGate)
    let servers = forServers.isEmpty ? [:] : ServerNames.byKey(in: engine.log)
    var keys = keyring.keys.map { PhysicalKey(own: [$0], lastUsed: ledger.lastUse(of: $0)?.time) }
    keys += keyring.retired.suffix(Keyring.capacity).reversed().map { PhysicalKey(retired: [$0]) }
    keys += system.keys.map { PhysicalKey(system: [$0]) }
    keys += system.remoteKeys.map { PhysicalKey(remote: [$0]) }
    keys += forServers.map {
      PhysicalKey(forServers: [$0], servers: servers[$0.id]?.sorted() ?? [])
    }
    return keys
  }
}

extension PhysicalKey {
  /// As the key itself knows them. An OpenSSH key's cannot be asked for.
  fileprivate var credentialsOnDevice: [KeyRecord] {
    let reachable = remote.filter(\.credential.isForKeyGate).compactMap { key -> KeyRecord? in
      let credential = RemoteCredential(onServer: key)
      guard credential.isSound, var record = try? credential.recordOnLaptop() else { return nil }
      record.id = key.id
      record.name = key.name
      return record
    }
    return own + retired + system + reachable + forServers
  }

  fileprivate func mayBe(_ other: PhysicalKey) -> Bool {
    system.contains { record in
      (other.own + other.retired).contains { known in
        let names = ([known.name] + known.formerNames).map { $0.lowercased() }
        return names.contains(record.name.lowercased())
          && (known.aaguid == record.aaguid || known.aaguid.isEmpty || record.aaguid.isEmpty)
      }
    }
  }
}
