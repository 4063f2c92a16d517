import CLinux
import Glibc
import KeyGateOS
import Synchronization

/// Carries messages from any thread to one reader, in order. The reader waits on a descriptor, so
/// that it can wait for other things too.
package final class Mailbox<Message: Sendable>: Sendable {
  /// Readable while messages may be waiting.
  package let descriptor: Descriptor
  private let messages = Mutex<[Message]>([])

  package init() throws {
    descriptor = try Descriptor(eventfd(0, Int32(EFD_CLOEXEC | EFD_NONBLOCK)))
  }

  package func post(_ message: Message) {
    messages.withLock { messages in
      messages.append(message)
      eventfd_write(descriptor.raw, 1)
    }
  }

  /// The messages that are waiting, oldest first.
  package func takeAll() -> [Message] {
    messages.withLock { messages in
      var count: eventfd_t = 0
      eventfd_read(descriptor.raw, &count)
      defer { messages = [] }
      return messages
    }
  }

  /// Waits for the one answer to a question, however long it takes.
  package func awaitAnswer() -> Message {
    while true {
      waitForInput(on: [descriptor.raw], for: nil)
      if let answer = takeAll().first { return answer }
    }
  }

  /// Waits for the one answer to a question. Nil if the deadline passes first.
  package func awaitAnswer(
    until deadline: ContinuousClock.Instant? = nil, _ cancellation: Cancellation
  ) throws -> Message? {
    try cancellation.wait(for: descriptor.raw, until: deadline) ? takeAll().first : nil
  }
}
