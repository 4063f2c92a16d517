import KeyGateOS

/// The latest changes of one name, the newest first.
///
/// A value that must go is wiped and its stamp is kept. So an old copy cannot bring it back, and
/// merging two histories gives the same result in any order. A merge itself lets go of no value.
package struct SecretHistory: Equatable, Sendable {
  /// Part of a buffer, so that parsing the vault copies no value.
  package struct Value: Sendable {
    let buffer: SecretBytes
    let range: Range<Int>

    package var copy: SecretBytes { buffer[range] }
  }

  /// One change to a secret.
  package struct Version: Equatable, Sendable {
    package let stamp: Stamp
    /// Nil for a removal, and for a value that has been wiped.
    package var value: Value?

    /// A stamp belongs to one value, so the bytes need no comparing.
    package static func == (left: Self, right: Self) -> Bool {
      left.stamp == right.stamp && (left.value == nil) == (right.value == nil)
    }
  }

  /// The values that storing another leaves: the current one and ten before it.
  package static let limit = 11
  /// The changes that are remembered, with a value or without.
  package static let stampLimit = 1000

  package var versions: [Version] = []

  package var current: Value? { versions.first?.value }

  /// The positions of the earlier versions that still have a value.
  package var earlier: [Int] { versions.indices.dropFirst().filter { versions[$0].value != nil } }

  /// Makes `value` the current one. Nil leaves the name with none.
  package mutating func add(_ value: Value?, at time: Int64) {
    let stamp = Stamp(at: time, after: versions.first?.stamp)
    versions.insert(Version(stamp: stamp, value: value), at: 0)
  }

  /// Wipes the values past `limit`, and returns whether there were any.
  package mutating func wipeOldestValues() -> Bool {
    let oldest = earlier.dropFirst(Self.limit - 1)
    for index in oldest { versions[index].value = nil }
    return !oldest.isEmpty
  }

  /// Forgets the changes past `stampLimit`, and returns whether any had a value.
  package mutating func forgetOldestChanges() -> Bool {
    let hadValue = versions.dropFirst(Self.stampLimit).contains { $0.value != nil }
    versions = Array(versions.prefix(Self.stampLimit))
    return hadValue
  }

  /// Wipes the values that this machine has seen. One that it has not seen yet survives.
  package mutating func wipe() {
    for index in versions.indices { versions[index].value = nil }
  }

  package mutating func merge(_ others: [Version]) {
    var byStamp = Dictionary(uniqueKeysWithValues: versions.map { ($0.stamp, $0) })
    for theirs in others where byStamp[theirs.stamp] == nil || theirs.value == nil {
      // Copied, so that the other vault's whole buffer need not stay in memory.
      let value = theirs.value.map { Value($0.copy) }
      byStamp[theirs.stamp] = Version(stamp: theirs.stamp, value: value)
    }
    versions = byStamp.values.sorted { $0.stamp > $1.stamp }
  }

  /// Whether each of the two has a latest change that the other had not seen, and a value is at stake.
  package func conflicts(with other: SecretHistory) -> Bool {
    diverges(from: other) && (current != nil || other.current != nil)
  }

  /// Whether each of the two has a latest change that the other had not seen.
  package func diverges(from other: SecretHistory) -> Bool {
    !hasSeenLatest(of: other) && !other.hasSeenLatest(of: self)
  }

  /// The changes that `other` has not seen.
  package func changes(missingFrom other: SecretHistory?) -> [Version] {
    let seen = Set(other?.versions.map(\.stamp) ?? [])
    return versions.filter { !seen.contains($0.stamp) }
  }

  private func hasSeenLatest(of other: SecretHistory) -> Bool {
    guard let latest = other.versions.first?.stamp else { return true }
    return versions.contains { $0.stamp == latest }
  }
}

extension SecretHistory.Value {
  package init(_ bytes: SecretBytes) { self.init(buffer: bytes, range: 0..<bytes.count) }
}
