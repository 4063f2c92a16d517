import KeyGateOS
import KeyGateProof

/// A machine's card readers. The installed programs know only `PCSCService`.
package protocol CardService: Sendable {
  /// Empty if they cannot be listed.
  func readers(_ cancellation: Cancellation) -> [ReaderState]
  /// Takes the card on `reader` for this process alone, until the result is released.
  func connect(to reader: String, _ cancellation: Cancellation) throws -> any CardConnection
}

/// One reader at one moment.
package struct ReaderState: Equatable, Sendable {
  /// What it holds. pcscd says neither while it cannot reach the reader.
  package enum Content: Sendable { case card, nothing, unknown }

  /// Untrusted text.
  package let name: String
  package let content: Content
  /// How often a card has come or gone since pcscd found the reader.
  package let events: Int

  package init(name: String, content: Content, events: Int) {
    self.name = name
    self.content = content
    self.events = events
  }

  var hasCard: Bool { content == .card }
}

/// One card on a reader.
package protocol CardConnection: AnyObject {
  /// Sends one ISO 7816 command. The reply ends with its status word.
  func transmit(
    _ command: [UInt8], by deadline: ContinuousClock.Instant?, _ cancellation: Cancellation
  )
    throws -> [UInt8]
  /// Powers the card anew, which it takes for another touch.
  func reset(_ cancellation: Cancellation) throws
}

/// Why a machine offers no readers. It matters only to someone who has a card.
package enum ReaderTrouble: Error, Sendable {
  case noService
  case noLibrary
  /// pcscd hung up or said no, as it does where polkit denies the caller.
  case refused
  case noAnswer
}
