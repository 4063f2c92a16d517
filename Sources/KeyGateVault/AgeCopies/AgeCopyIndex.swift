import KeyGateKeys
import KeyGateProof

/// `age-copies.json`: the copies that the vault held when it was last open. With it, KeyGate can say
/// with no touch whose age files are safe. It grants nothing, and the next use of the vault mends it.
package struct AgeCopyIndex: StoredDocument, Equatable {
  /// One copy, and who can read it.
  package struct Item: Codable, Equatable, Sendable {
    package let copy: AgeCopy
    /// The ids of the keys.
    package let readers: [String]
    package let isOpenToRecoveryKey: Bool
  }

  package static let currentVersion = 1

  package var version = currentVersion
  package private(set) var items: [Item] = []

  package init(of engine: Engine) {
    let stored = try? Self.file(of: engine).load()
    if (try? VaultFile(engine).exists) == true { items = stored?.items ?? [] }
  }

  init(_ contents: VaultContents) {
    items = contents.ageCopies.map { copy in
      let holders = contents.ageEntries(of: copy).map(\.holder)
      let isOpen = { holders.contains(nil) || holders.contains($0) }
      let readers = contents.access.readers.filter { isOpen($0.recipient) }.map(\.keyID)
      return Item(
        copy: copy, readers: Set(readers).sorted(),
        isOpenToRecoveryKey: isOpen(contents.access.recovery.value))
    }
  }

  package var isSound: Bool { true }

  /// Best effort. The caller holds no folder's lock.
  package static func note(_ contents: VaultContents, on engine: Engine) {
    let index = AgeCopyIndex(contents)
    guard index != AgeCopyIndex(of: engine) else { return }
    let file = file(of: engine)
    try? file.file.folder.locked(within: engine.waitLimit) { try file.save(index) }
  }

  /// The key's recipients of which the vault has no copy, at their present policy.
  package func missing(of key: KeyRecord) -> [KeyRecord.AgeRecipient] {
    (key.ageRecipients ?? []).filter { own in
      !items.contains { $0.copy.recipient == own.recipient && $0.copy.policy >= own.access.policy }
    }
  }

  /// The copies of other keys' identities that this key can read.
  package func copies(openTo key: KeyRecord) -> [AgeCopy] {
    items.filter { $0.copy.keyID != key.id && $0.readers.contains(key.id) }.map(\.copy)
  }

  /// The copies that are neither the identity of one of `keys`, nor can be read by one.
  package func copies(openToNoneOf keys: [KeyRecord]) -> [AgeCopy] {
    let ids = Set(keys.map(\.id))
    return items.filter { ids.isDisjoint(with: $0.readers + [$0.copy.keyID]) }.map(\.copy)
  }

  /// Whether the recovery key opens all of this key's age files, and so does each of `others` that
  /// could be given them.
  package func isBackedUp(_ key: KeyRecord, for others: [KeyRecord]) -> Bool {
    missing(of: key).isEmpty
      && items.filter { $0.copy.keyID == key.id }.allSatisfy { item in
        let able = others.filter {
          $0.id != key.id && $0.vault != nil && ($0.has(.pin) || $0.has(.fingerprint))
        }
        return item.isOpenToRecoveryKey && able.map(\.id).allSatisfy(item.readers.contains)
      }
  }

  private static func file(of engine: Engine) -> DocumentFile<AgeCopyIndex> {
    DocumentFile(engine.locations.file("age-copies.json", in: engine.locations.state))
  }
}
