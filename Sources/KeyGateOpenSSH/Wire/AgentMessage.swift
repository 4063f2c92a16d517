import FoundationEssentials
import KeyGateOS
import KeyGateWire

/// One message of the SSH agent protocol, RFC 9987.
package struct AgentMessage: Sendable {
  /// The types that KeyGate reads. Any other can only be passed on.
  package enum Kind: UInt8, Sendable {
    case failure = 5
    case success
    case listKeys = 11
    case keys, sign, signature
    case addKey = 17
    case removeKey, removeAllKeys
    case lock = 22
    case unlock
    case addConstrainedKey = 25
    case extensionRequest = 27
    case extensionReply = 29
  }

  package static let keyGateExtension = "request-1@keygate.invalid"
  /// OpenSSH's own limit.
  private static let sizeLimit = 256 << 10

  private let type: UInt8
  package let fields: [UInt8]

  /// Nil for any other type.
  package var kind: Kind? { Kind(rawValue: type) }

  package init(_ kind: Kind, _ fields: [UInt8] = []) {
    type = kind.rawValue
    self.fields = fields
  }

  /// A message of KeyGate's extension, whose one field is JSON.
  package init(_ kind: Kind, carrying value: some Encodable) throws {
    self.init(kind, Self.keyGateExtension.sshString + Array(try value.json()).withLength)
  }

  package init(
    from socket: Descriptor, by deadline: ContinuousClock.Instant?, _ cancellation: Cancellation?
  ) throws {
    func receive(_ count: Int) throws -> [UInt8] {
      try socket.receive(count, by: deadline, cancellation).withUnsafeBytes(Array.init)
    }
    let length = Int(UInt32(bigEndianBytes: try receive(4)))
    guard (1...Self.sizeLimit).contains(length) else { throw MalformedSSHData() }
    let bytes = try receive(length)
    type = bytes[0]
    fields = Array(bytes.dropFirst())
  }

  /// Nil unless it asks for an extension.
  package var extensionName: String? {
    var reader = SSHReader(fields)
    return kind == .extensionRequest ? try? reader.text() : nil
  }

  /// What a message of KeyGate's extension carries.
  package func carried<Value: Decodable>(_: Value.Type) throws(MalformedSSHData) -> Value {
    var reader = SSHReader(fields)
    guard try reader.text() == Self.keyGateExtension,
      let value = try? JSONDecoder().decode(Value.self, from: Data(reader.string()))
    else { throw MalformedSSHData() }
    return value
  }

  package func send(to socket: Descriptor) throws {
    try ([type] + fields).withLength.withUnsafeBytes(socket.send(all:))
  }
}
