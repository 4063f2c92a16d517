import CLinux
import FoundationEssentials
import Glibc
import KeyGateOS

/// A connection between two of KeyGate's processes.
///
/// A message is a count of parts, then each part after its length, all as big-endian 32-bit numbers.
/// Root sends JSON, followed by any secrets. It reads only `Fields`, and messages that it knows whole.
package final class Channel: Sendable {
  /// The most that one message from the peer may hold.
  package struct Limits: Sendable {
    let bytes: Int
    let parts: Int

    /// Enough for a vault's secrets, or for a list of every rule.
    package static let wide = Limits(bytes: 16 << 20, parts: 1 << 17)
    /// What root takes from a child: a signature, a call's values, or a rule's secrets.
    package static let child = Limits(bytes: 8 << 20, parts: 1 << 14)
    /// What root takes from a user: one message and a PIN.
    package static let narrow = Limits(bytes: 64 << 10, parts: 2)
  }

  package let socket: Descriptor
  /// The peer's process and effective user, as the kernel recorded them when it connected.
  package let peer: pid_t
  package let peerUser: uid_t
  private let limits: Limits

  package convenience init(toAnyUser socket: Descriptor, limits: Limits) throws {
    var peer = keygate_peer()
    var size = socklen_t(MemoryLayout<keygate_peer>.size)
    try systemCall { getsockopt(socket.raw, SOL_SOCKET, SO_PEERCRED, &peer, &size) }
    self.init(socket, peer: peer.pid, peerUser: peer.uid, limits: limits)
  }

  package init(_ socket: Descriptor, peer: pid_t, peerUser: uid_t, limits: Limits) {
    self.socket = socket
    self.peer = peer
    self.peerUser = peerUser
    self.limits = limits
  }

  package func send(_ message: some Encodable, secrets: [SecretBytes] = []) throws {
    try send(parts: [SecretBytes(message.json())] + secrets)
  }

  package func send(parts: [SecretBytes]) throws {
    let frame = SecretBytes(UInt32(parts.count).bigEndianBytes)
    for part in parts {
      frame.append(UInt32(part.count).bigEndianBytes)
      frame.append(part)
    }
    try frame.withUnsafeBytes(socket.send(all:))
  }

  /// Throws `ETIMEDOUT` past the deadline, and `ECONNRESET` once the peer has gone.
  package func receiveParts(by deadline: ContinuousClock.Instant?, _ cancellation: Cancellation?)
    throws -> [SecretBytes]
  {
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
    return parts
  }

  /// The one of `expected` that the peer sends, byte for byte, and any secret that follows it.
  package func receive<Message: Encodable>(
    oneOf expected: [Message], by deadline: ContinuousClock.Instant?, _ cancellation: Cancellation?
  ) throws -> (message: Message, secret: SecretBytes?) {
    let parts = try receiveParts(by: deadline, cancellation)
    for message in expected where try parts.first?.matches(SecretBytes(message.json())) == true {
      return (message, parts.dropFirst().first)
    }
    throw SystemError(EPROTO)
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
