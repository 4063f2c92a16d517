import KeyGateOS

/// The vault's plaintext, in blocks, so that it is never in memory twice. A person can read it
/// after `age -d`, and docs/reference/formats.md has the grammar.
package struct VaultText: Sequence, IteratorProtocol {
  static let version = 2
  /// The most that one version of a secret takes, beyond its name and value.
  private static let overheadOfVersion = 56
  private static let blockSize = 1 << 16

  private let contents: VaultContents
  private var names: ArraySlice<String>
  private var hasBegun = false

  package init(_ contents: VaultContents) {
    self.contents = contents
    names = contents.histories.keys.sorted()[...]
  }

  package mutating func next() -> SecretBytes? {
    let block = hasBegun ? SecretBytes() : header
    hasBegun = true
    while block.count < Self.blockSize, let name = names.popFirst() { append(name, to: block) }
    return block.count > 0 ? block : nil
  }

  /// The most room that one secret takes in the text.
  static func sizeAtMost(of history: SecretHistory, named name: String) -> Int {
    let lineSize = StoredName.word(for: name).utf8.count + overheadOfVersion
    let overflow = history.versions.dropFirst(OverflowEntry.changesUnderOwnName).count
    let valueSize = history.versions.reduce(0) { $0 + ($1.value?.range.count ?? 0) }
    return valueSize + history.versions.count * lineSize
      + overflow * (lineSize + 2 * OverflowEntry.suffixSize)
  }

  private var header: SecretBytes {
    let access = contents.access
    let text = SecretBytes("keygate-vault \(Self.version)\n")
    text.add("policy \(access.policy.value.rawValue)")
    text.add(access.policy.stamp)
    text.add("recovery \(access.recovery.value)")
    text.add(access.recovery.stamp)
    text.add("origin \(contents.origin)")
    for (reader, standing) in access.standings.sorted(by: { $0.value.stamp < $1.value.stamp }) {
      text.add("reader \(reader.keyID) \(standing.value.rawValue) \(reader.recipient)")
      text.add(standing.stamp)
    }
    for id in access.removedKeys.sorted() { text.add("removed-key \(id)") }
    for (id, json) in access.sharedKeys.sorted(by: { $0.key < $1.key }) {
      text.add("key \(id) \(json.value.count)")
      text.append(json.value)
      text.add("")
      text.add(json.stamp)
    }
    for name in contents.includedCopies.sorted() { text.add("includes \(name)") }
    for line in contents.unknownLines { text.add(line) }
    return text
  }

  private func append(_ name: String, to text: SecretBytes) {
    let word = StoredName.word(for: name)
    for (index, version) in (contents.histories[name]?.versions ?? []).enumerated() {
      if index < OverflowEntry.changesUnderOwnName {
        text.add(version, of: word, isLatest: index == 0)
        continue
      }
      let entry = OverflowEntry.name(of: version.stamp, in: word)
      if version.value != nil {
        text.add(.init(stamp: OverflowEntry.coverStamp, value: nil), of: entry, isLatest: true)
      }
      text.add(version, of: entry, isLatest: false)
    }
  }
}

extension SecretBytes {
  fileprivate func add(_ line: String) {
    var text = line + "\n"
    text.withUTF8 { append(UnsafeRawBufferPointer($0)) }
  }

  fileprivate func add(_ version: SecretHistory.Version, of name: String, isLatest: Bool) {
    if let value = version.value {
      add("\(isLatest ? "secret" : "earlier") \(name) \(value.range.count)")
      value.buffer.withUnsafeBytes { append(UnsafeRawBufferPointer(rebasing: $0[value.range])) }
      add("")
    } else {
      add("gone \(name)")
    }
    add(version.stamp)
  }

  fileprivate func add(_ stamp: Stamp) { add("stamp \(stamp.time) \(stamp.id)") }
}
