import KeyGateOS
import KeyGateProof

/// All that the vault holds. Values exist only in memory that gets wiped.
package struct VaultContents: Equatable, Sendable {
  package static let valueLimit = 1 << 20
  /// For the current values and their names.
  package static let sizeLimit = 64 << 20
  /// For the whole text. Earlier values give way to it.
  static let textLimit = 72 << 20
  /// age adds its header and 16 bytes to each 64 KiB.
  package static let fileLimit = textLimit + (1 << 20)
  private static let copyLimit = 64

  /// The same in every copy of this vault: the recipient of its first recovery key.
  package var origin: String
  package var access: AccessList
  package var histories: [String: SecretHistory] = [:]
  /// The latest copies in a sync folder of which this holds everything, by file name.
  package var includedCopies: Set<String> = []
  /// Lines of a kind that a later release added. They are written back as they were.
  var unknownLines: [String] = []

  package init(policy: Policy, recoveryRecipient: String) {
    origin = recoveryRecipient
    access = AccessList(policy: Stamped(policy, at: 0), recovery: Stamped(recoveryRecipient, at: 0))
  }

  package var policy: Policy { access.policy.value }

  package var names: [String] { namesInAnyOrder.sorted() }

  var namesInAnyOrder: [String] { histories.compactMap { $1.current == nil ? nil : $0 } }

  package func has(_ name: String) -> Bool { histories[name]?.current != nil }

  package func value(of name: String) throws -> SecretBytes {
    guard let value = histories[name]?.current else { throw missing(name) }
    return value.copy
  }

  package static func check(name: String, value: SecretBytes? = nil) throws {
    guard name.isSecretName else { throw KeyGateError.notASecretName(name) }
    guard value?.count ?? 0 <= valueLimit else {
      throw KeyGateError(
        .limitExceeded, "The value of \(name.quoted) is over the limit of 1 MiB.",
        hint: "Encrypt large files with age, and keep their identity here.")
    }
  }

  /// Takes in another copy of this vault. Returns the names that both had changed.
  @discardableResult
  package mutating func merge(_ other: VaultContents) -> [String] {
    var conflicts: [String] = []
    for (name, theirs) in other.histories where histories[name] != theirs {
      if histories[name]?.conflicts(with: theirs) == true { conflicts.append(name) }
      histories[name, default: SecretHistory()].merge(theirs.versions)
    }
    access.merge(other.access)
    include(copies: other.includedCopies)
    unknownLines = Set(unknownLines + other.unknownLines).sorted()
    return conflicts
  }

  /// A copy's name starts with its time, so the oldest are the ones forgotten.
  package mutating func include(copies: Set<String>) {
    includedCopies = Set(includedCopies.union(copies).sorted().suffix(Self.copyLimit))
  }

  /// The names whose current value is another than in `old`, or is in only one of the two.
  func changedNames(since old: VaultContents?) -> [String] {
    let changed = histories.filter { name, history in
      let before = old?.histories[name]
      return before?.versions.first != history.versions.first
        && (before?.current ?? history.current) != nil
    }
    return changed.keys.sorted()
  }

  /// Wipes earlier values, the oldest first, until the text fits. It throws if that is not enough.
  /// Returns the names whose history lost a value.
  @discardableResult
  package mutating func fitLimits() throws -> Set<String> {
    var shortened = Set<String>()
    for (name, history) in histories where history.versions.count > SecretHistory.stampLimit {
      if histories[name]?.forgetOldestChanges() == true { shortened.insert(name) }
    }
    var currentSize = 0
    var textSize = 0
    for (name, history) in histories {
      if let value = history.current { currentSize += name.utf8.count + value.range.count }
      textSize += VaultText.sizeAtMost(of: history, named: name)
    }
    let isOverfull = currentSize > Self.sizeLimit
    if !isOverfull, textSize > Self.textLimit {
      let secrets = histories.filter { !$0.key.hasPrefix(Self.ageEntryPrefix) }
      let earlier = secrets.flatMap { name, history in
        history.earlier.map { (name: name, index: $0, stamp: history.versions[$0].stamp) }
      }
      for (name, index, _) in earlier.sorted(by: { $0.stamp < $1.stamp })
      where textSize > Self.textLimit {
        textSize -= histories[name]?.versions[index].value.take()?.range.count ?? 0
        shortened.insert(name)
      }
    }
    guard !isOverfull, textSize <= Self.textLimit else {
      throw KeyGateError(
        .limitExceeded, "The vault would pass its limit of 64 MiB, so nothing was changed.",
        hint: "Remove secrets that you no longer need.")
    }
    return shortened
  }

  func missing(_ name: String) -> KeyGateError {
    let error = KeyGateError.noSecret(.name(name), among: names)
    guard histories[name]?.earlier.isEmpty == false else { return error }
    return KeyGateError(
      error.code, error.message,
      hint: "`keygate secret undo \(name.shellQuoted)` brings back its last value.")
  }
}
