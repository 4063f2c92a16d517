import KeyGateOS

/// One key in an agent's list of keys.
package struct ListedKey: Equatable, Sendable {
  package let key: [UInt8]
  package let comment: [UInt8]

  package init(key: [UInt8], comment: [UInt8]) {
    self.key = key
    self.comment = comment
  }
}

extension AgentMessage {
  package init(listing keys: [ListedKey]) {
    let entries = keys.flatMap { $0.key.withLength + $0.comment.withLength }
    self.init(.keys, UInt32(keys.count).bigEndianBytes + entries)
  }

  /// None, unless the message is a list of keys.
  package var listedKeys: [ListedKey] {
    get throws {
      guard kind == .keys else { return [] }
      var reader = SSHReader(fields)
      var keys: [ListedKey] = []
      for _ in 0..<(try reader.number()) {
        keys.append(ListedKey(key: try reader.string(), comment: try reader.string()))
      }
      return keys
    }
  }
}
