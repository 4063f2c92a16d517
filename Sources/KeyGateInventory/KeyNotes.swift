import Glibc
import KeyGateKeys
import KeyGateOS
import KeyGateProof

/// `known-keys.json`: what this user has learnt about their keys beyond their own store. It grants
/// nothing. Without it, KeyGate only has more to ask.
package struct KeyNotes: StoredDocument, Equatable {
  package static let currentVersion = 1

  package var version = currentVersion
  /// Each lists the ids of credentials that one and the same key has shown.
  private(set) var sameKey: [[String]] = []
  /// The ids of the keys that `keygate lost` has begun to take out, until it has finished.
  package var beingRemoved: [String] = []
  /// The ids of the removed keys for which it has said what remains to do.
  package var reported: [String] = []
  private var system: SystemKeys?
  /// The stamp, at that time, of the list that changes whenever a system key comes or goes.
  private var systemStamp: [Int]?

  /// Root has no notes on another user's store.
  package init(of engine: Engine) {
    if engine.locations.account == nil, let stored = try? Self.file(of: engine).load() {
      self = stored
    }
  }

  package var isSound: Bool {
    ((system?.keys ?? []) + (system?.remoteKeys ?? [])).allSatisfy(\.isSound)
  }

  /// The system's keys, unless they have changed since sudo last showed them.
  package var currentSystemKeys: SystemKeys? { systemStamp == Self.listStamp ? system : nil }

  /// Returns the changed notes, even where they could not be saved.
  @discardableResult
  package static func update(on engine: Engine, _ change: (inout KeyNotes) -> Void) -> KeyNotes {
    let stored = KeyNotes(of: engine)
    var changed = stored
    change(&changed)
    guard engine.locations.account == nil, changed != stored else { return changed }
    let document = file(of: engine)
    try? document.file.folder.locked(within: engine.waitLimit) {
      // Another process may have saved them before this one had the lock.
      var latest = KeyNotes(of: engine)
      change(&latest)
      try document.save(latest)
    }
    return changed
  }

  package mutating func note(_ keys: SystemKeys) {
    system = keys
    systemStamp = Self.listStamp
  }

  /// What a key has just said counts for more than any note.
  mutating func link(_ device: AttachedDevice) {
    let held = device.held
    let joined = sameKey.filter { !held.isDisjoint(with: $0) }
    let all = held.union(joined.joined()).subtracting(device.denied).sorted()
    guard joined != [all] else { return }
    sameKey = sameKey.filter { held.isDisjoint(with: $0) } + (all.count > 1 ? [all] : [])
  }

  private static var listStamp: [Int]? {
    var status = stat()
    return stat(PamAccounts().path, &status) == 0 ? fileStamp(from: status) : nil
  }

  private static func file(of engine: Engine) -> DocumentFile<KeyNotes> {
    DocumentFile(engine.locations.file("known-keys.json", in: engine.locations.state))
  }
}
