import FoundationEssentials
import Glibc
import KeyGateOS
import KeyGateWire

// What programs without root's rights read from each other. No root service links this.
extension Channel {
  /// One message, and the secrets that came with it. Those never pass through a `String`.
  package struct Delivery<Message: Decodable> {
    package let message: Message
    package let secrets: [SecretBytes]

    package init(parts: [SecretBytes]) throws {
      guard let json = parts.first?.withUnsafeBytes({ Data($0) }),
        let message = try? JSONDecoder().decode(Message.self, from: json)
      else { throw SystemError(EPROTO) }
      self.message = message
      secrets = Array(parts.dropFirst())
    }
  }

  /// Throws `EPERM` if the peer is another user's, root's included.
  package convenience init(_ socket: Descriptor) throws {
    try self.init(toAnyUser: socket, limits: .wide)
    guard peerUser == geteuid() else { throw SystemError(EPERM) }
  }

  /// Throws `ETIMEDOUT` past the deadline, and `ECONNRESET` once the peer has gone.
  package func receive<Message>(
    _: Message.Type, by deadline: ContinuousClock.Instant?, _ cancellation: Cancellation? = nil
  ) throws -> Delivery<Message> {
    try Delivery(parts: receiveParts(by: deadline, cancellation))
  }
}
