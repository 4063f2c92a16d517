import CLinux
import Glibc
import KeyGateOS
import KeyGateProof
import KeyGateWire

/// The first field of each message from a child. docs/security.md lists the fields that follow.
package enum ChildMessage: String, Sendable {
  case done, failed
  // The asker's.
  case listKeys, openKey, progress, needsPIN, willSendPIN, pinTryWasSpent
  // The masker's.
  case quiet
}

/// A monitor's hold on one child, which is killed when this is released.
package final class SandboxedChild {
  /// How long a process may take to start and answer. Another user may be keeping the machine busy.
  package static let patience = Duration.seconds(60)

  package let channel: Channel
  /// The descriptor names it even if something else has collected it, and its id is reused.
  package let process: (id: pid_t, descriptor: Descriptor)?

  package init(over socket: Descriptor, process: (id: pid_t, descriptor: Descriptor)?) throws {
    channel = try Channel(toAnyUser: socket, limits: .child)
    self.process = process
  }

  deinit {
    guard let process, keygate_pidfd_kill(process.descriptor.raw) == 0 else { return }
    _ = try? systemCall { waitpid(process.id, nil, 0) }
  }

  // If the child has gone, the next `receive` says so.
  package func send(_ message: some Encodable, secrets: [SecretBytes] = []) {
    try? channel.send(message, secrets: secrets)
  }

  package func send(parts: [SecretBytes]) { try? channel.send(parts: parts) }

  package func pass(_ descriptor: Descriptor) { try? channel.pass(descriptor) }

  package func receive(by deadline: ContinuousClock.Instant?, _ cancellation: Cancellation?) throws
    -> (kind: ChildMessage, fields: Fields)
  {
    do {
      var fields = Fields(try channel.receiveParts(by: deadline, cancellation))
      return (try fields.word(), fields)
    } catch let error as SystemError {
      throw KeyGateError.sandboxFailed(error.code == ETIMEDOUT ? "took too long" : "broke off")
    }
  }

  /// The fields of `done`. A failure that the child reports is thrown.
  package func result(within limit: Duration = patience, _ cancellation: Cancellation?) throws
    -> Fields
  {
    var message = try receive(by: .now + limit, cancellation)
    guard message.kind != .failed else { throw try message.fields.error() }
    guard message.kind == .done else { throw Fields.Garbled() }
    return message.fields
  }
}
