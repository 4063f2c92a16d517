import KeyGateOS

/// The latest changes of one name, the newest first.
///
/// A value that must go is wiped and its stamp is kept. So an old copy cannot bring it back, and
/// merging two histories gives the same result in any order.
struct SecretHistory: Equatable, Sendable {
  /// Part of a buffer, so that parsing the vault copies no value.
  struct Value: Sendable {
    let buffer: SecretBytes
    let range: Range<Int>

    var copy: SecretBytes { buffer[range] }
  }

  struct Version: Equatable, Sendable {
    let stamp: Stamp
    /// Nil for a removal, and for a value that has been wiped.
    var value: Value?

    /// A stamp belongs to one value, so the bytes need no comparing.
    static func == (left: Self, right: Self) -> Bool {
      left.stamp == right.stamp && (left.value == nil) == (right.value == nil)
    }
  }

  /// The current version and ten before it.
  static let limit = 11

  var versions: [Version] = []

  var current: Value? { versions.first?.value }

  /// The positions of the earlier versions that still have a value.
  var earlier: [Int] { versions.indices.dropFirst().filter { versions[$0].value != nil } }

  /// Makes `value` the current one. Nil leaves the name with none.
  mutating func add(_ value: Value?, at time: Int64) {
    let stamp = Stamp(at: time, after: versions.first?.stamp)
    versions.insert(Version(stamp: stamp, value: value), at: 0)
    versions = Array(versions.prefix(Self.limit))
  }

  /// Wipes the values that this machine has seen. One that it has not seen yet survives.
  mutating func wipe() {
    for index in versions.indices { versions[index].value = nil }
  }

  mutating func merge(_ other: SecretHistory) {
    for theirs in other.versions {
      if let index = versions.firstIndex(where: { $0.stamp == theirs.stamp }) {
        if theirs.value == nil { versions[index].value = nil }
      } else {
        // Copied, so that the other vault's whole buffer need not stay in memory.
        versions.append(Version(stamp: theirs.stamp, value: theirs.value.map { Value($0.copy) }))
      }
    }
    versions = Array(versions.sorted { $0.stamp > $1.stamp }.prefix(Self.limit))
  }

  /// Whether each of the two has a latest change that the other had not seen.
  func conflicts(with other: SecretHistory) -> Bool {
    !hasSeenLatest(of: other) && !other.hasSeenLatest(of: self)
      && (current != nil || other.current != nil)
  }

  private func hasSeenLatest(of other: SecretHistory) -> Bool {
    guard let latest = other.versions.first?.stamp else { return true }
    let isBeyondLimit = versions.count == Self.limit && latest < versions[Self.limit - 1].stamp
    return isBeyondLimit || versions.contains { $0.stamp == latest }
  }
}

extension SecretHistory.Value {
  init(_ bytes: SecretBytes) { self.init(buffer: bytes, range: 0..<bytes.count) }
}
