import KeyGateOS

/// Bytes that are not what SSH's protocol has in that place.
package struct MalformedSSHData: Error {
  package init() {}
}

/// Reads the data types of RFC 4251 from bytes that may be hostile.
package struct SSHReader {
  /// What has not been read yet.
  package private(set) var rest: ArraySlice<UInt8>

  package init(_ bytes: [UInt8]) { rest = bytes[...] }

  package mutating func byte() throws(MalformedSSHData) -> UInt8 { try take(1)[0] }

  package mutating func number() throws(MalformedSSHData) -> UInt32 {
    UInt32(bigEndianBytes: try take(4))
  }

  mutating func longNumber() throws(MalformedSSHData) -> UInt64 {
    UInt64(try number()) << 32 | UInt64(try number())
  }

  package mutating func string() throws(MalformedSSHData) -> [UInt8] { try take(Int(number())) }

  package mutating func text() throws(MalformedSSHData) -> String {
    guard let text = String(validating: try string(), as: UTF8.self) else {
      throw MalformedSSHData()
    }
    return text
  }

  /// A string that holds further fields.
  mutating func nested() throws(MalformedSSHData) -> SSHReader { SSHReader(try string()) }

  /// Reads one item after another, until no byte is left.
  mutating func items<Item>(_ read: (inout SSHReader) throws -> Item) rethrows -> [Item] {
    var items: [Item] = []
    while !rest.isEmpty { items.append(try read(&self)) }
    return items
  }

  /// Throws unless exactly these bytes come next.
  mutating func expect(_ bytes: [UInt8]) throws(MalformedSSHData) {
    guard try take(bytes.count) == bytes else { throw MalformedSSHData() }
  }

  package func checkIsAtEnd() throws(MalformedSSHData) {
    guard rest.isEmpty else { throw MalformedSSHData() }
  }

  private mutating func take(_ count: Int) throws(MalformedSSHData) -> [UInt8] {
    guard count <= rest.count else { throw MalformedSSHData() }
    defer { rest = rest.dropFirst(count) }
    return Array(rest.prefix(count))
  }
}

extension String {
  package var sshString: [UInt8] { Array(utf8).withLength }
}
