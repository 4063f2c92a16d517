import FoundationEssentials
import KeyGateMonitor
import KeyGateOS
import KeyGateProof
import KeyGateWire
import Synchronization

/// One field of a message to the monitor, as `Fields` reads it.
package protocol Field {
  var field: SecretBytes { get }
}

extension SecretBytes: Field { package var field: SecretBytes { self } }
extension String: Field { package var field: SecretBytes { SecretBytes(self) } }
extension Data: Field { package var field: SecretBytes { SecretBytes(self) } }
extension Int: Field { package var field: SecretBytes { String(self).field } }
extension Bool: Field { package var field: SecretBytes { (self ? 1 : 0).field } }
extension Optional: Field where Wrapped: Field {
  package var field: SecretBytes { self?.field ?? SecretBytes() }
}

extension KeyGateError {
  package var fields: [any Field] {
    [code.rawValue, cause?.rawValue, message.shortened(to: 480), hint.shortened(to: 480)]
  }
}

/// A child's end of the channel to its monitor. Any of the child's threads may use it.
package final class MonitorLink: Sendable {
  package let channel: Channel
  /// Held from a question to its reply.
  private let turn = Mutex(())

  package init(over socket: Descriptor) throws {
    channel = try Channel(toAnyUser: socket, limits: .wide)
  }

  package func tell(_ kind: ChildMessage, _ fields: [any Field] = []) throws {
    try ask(kind, fields) { _ in }
  }

  package func ask<Reply>(
    _ kind: ChildMessage, _ fields: [any Field] = [], reading read: (Channel) throws -> Reply
  ) throws -> Reply {
    var reply: Reply?
    try turn.withLock { _ in
      try channel.send(parts: [kind.rawValue.field] + fields.map(\.field))
      reply = try read(channel)
    }
    return reply!
  }

  /// Sends the result of `work` as the child's last message, or else its failure.
  package func finish(_ work: () throws -> [any Field]) {
    do { try tell(.done, work()) } catch { try? tell(.failed, KeyGateError(error).fields) }
  }
}
