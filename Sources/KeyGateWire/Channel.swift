import CLinux
import FoundationEssentials
import Glibc
import KeyGateOS

/// A connection between two of KeyGate's processes.
///
/// A message is a count of parts, then each part after its length, all as big-endian 32-bit numbers.
/// The first part is JSON. The rest are secrets, which never pass through a `String`.
package final class Channel: Sendable {
  /// One message, and the secrets that came with it.
  package struct Delivery<Message: Decodable> {
    package let message: Message
    package let secrets: [SecretBytes]
  }

  /// The most that one message from the peer may hold.
  package struct Limits: Sendable {
    let bytes: Int
    let parts: Int

    /// Enough for a vault's secrets, or for a list of every rule.
    package static let wide = Limits(bytes: 16 << 20, parts: 1 << 17)
    /// What root takes from a user: one message and a PIN.
    package static let narrow = Limits(bytes: 64 << 10, parts: 2)
  }

  package let socket: Descriptor
  /// The peer's process and effective user, as the kernel recorded them when it connected.
  package let peer: pid_t
  package let peerUser: uid_t
  private let limits: Limits

  /// Throws `EPERM` if the peer is another user's, root's included.
  package convenience init(_ socket: Descriptor) throws {
    try self.init(toAnyUser: socket, limits: .wide)
    guard peerUser == geteuid() else { throw SystemError(EPERM) }
  }

  package init(toAnyUser socket: Descriptor, limits: Limits) throws {
    let credentials = try socket.peer()
    self.socket = socket
    self.limits = limits
    peer = credentials.pid
    peerUser = credentials.uid
  }

  package func send(_ message: some Encodable, secrets: [SecretBytes] = []) throws {
    let parts = [SecretBytes(try message.json())] + secrets
    let frame = SecretBytes(UInt32(parts.count).bigEndianBytes)
    for part in parts {
      frame.append(UInt32(part.count).bigEndianBytes)
      frame.append(part)
    }
    try frame.withUnsafeBytes(socket.send(all:))
  }

  /// Throws `ETIMEDOUT` past the deadline, and `ECONNRESET` once the peer has gone.
  package func receive<Message>(
    _: Message.Type, by deadline: ContinuousClock.Instant?, _ cancellation: Cancellation? = nil
  ) throws -> Delivery<Message> {
    func number(atMost limit: Int) throws -> Int {
      let bytes = try socket.receive(4, by: deadline, cancellation)
      let number = bytes.withUnsafeBytes { Int(UInt32(bigEndianBytes: $0)) }
      guard number <= limit else { throw SystemError(EMSGSIZE) }
      return number
    }
    var parts: [SecretBytes] = []
    var room = limits.bytes
    for _ in 0..<(try number(atMost: limits.parts)) {
      let length = try number(atMost: room)
      room -= length
      parts.append(try socket.receive(length, by: deadline, cancellation))
    }
    guard let json = parts.first?.withUnsafeBytes({ Data($0) }),
      let message = try? JSONDecoder().decode(Message.self, from: json)
    else { throw SystemError(EPROTO) }
    return Delivery(message: message, secrets: Array(parts.dropFirst()))
  }

  package func pass(_ descriptor: Descriptor) throws {
    try systemCall { keygate_send_descriptor(socket.raw, descriptor.raw) }
  }

  /// Tells the peer that this side is done, and waits a moment for it to finish too.
  package func hangUp() {
    shutdown(socket.raw, Int32(SHUT_WR))
    _ = try? socket.receive(limits.bytes, by: .now + .milliseconds(500))
  }
}
