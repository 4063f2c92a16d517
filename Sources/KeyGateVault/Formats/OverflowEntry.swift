/// How the vault's text holds the changes of a secret beyond its latest eleven.
///
/// Format 2 allows a name no more than eleven. So each further change is stored under a name of its
/// own, which no secret can have, and which reads as removed. A release that knows nothing of this
/// shows no such name, and still merges it and passes it on.
enum OverflowEntry {
  static let changesUnderOwnName = 11
  /// Of the removal that goes before a value, so that the value is never a current one.
  static let coverStamp = Stamp(time: (1 << 60) - 1, id: 0)
  /// The most that an entry's name adds to the secret's.
  static let suffixSize = 31

  static func name(of stamp: Stamp, in secret: String) -> String {
    "\(secret):\(stamp.time)-\(stamp.id)"
  }

  /// Moves each entry's change to the history of its secret.
  static func gather(in histories: inout [String: SecretHistory]) {
    var changes: [String: [SecretHistory.Version]] = [:]
    for (name, entry) in histories where name.utf8.contains(UInt8(ascii: ":")) {
      let secret = String(name.prefix { $0 != ":" })
      guard !secret.isEmpty else { continue }
      histories[name] = nil
      for version in entry.versions where version.stamp != coverStamp {
        changes[secret, default: []].append(version)
      }
    }
    for (secret, versions) in changes {
      histories[secret, default: SecretHistory()].merge(versions)
    }
  }
}
