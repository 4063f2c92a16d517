import CPCSC
import KeyGateOS
import KeyGateProof
import Synchronization

/// A card that this process holds in a transaction. Other programs may stay connected to it, as
/// browsers and desktops do to every card.
final class PCSCCard: CardConnection {
  /// What `SCardConnect` gave. It is set on the calling thread, which may outlast the wait for it.
  private final class Handle: Sendable {
    let value = Mutex<(card: Int, protocol: UInt)?>(nil)
  }

  private static let shared: UInt = 2
  private static let eitherProtocol: UInt = 3
  private static let leaveCard: UInt = 0
  private static let resetCard: UInt = 1
  /// The longest reply to a short command, with its status word.
  private static let replyLimit = 258

  private let library: PCSCLibrary
  private let thread: CallThread
  private let handle = Handle()

  init(
    on reader: String, in contexts: PCSCContexts, through thread: CallThread,
    _ cancellation: Cancellation
  ) throws {
    library = contexts.library
    self.thread = thread
    let held: Void? = try thread.run(by: .now + PCSCService.patience, cancellation) {
      [library, handle] in
      var card = 0
      var agreed: UInt = 0
      try PCSCStatus.check(
        library.connect(contexts.talking, reader, Self.shared, Self.eitherProtocol, &card, &agreed),
        otherwise: .notAFIDOCard)
      handle.value.withLock { $0 = (card, agreed) }
      try PCSCStatus.check(library.beginTransaction(card))
    }
    guard held != nil else { throw KeyGateError.cardIsTaken }
  }

  /// `SCardDisconnect` ends the transaction too.
  deinit {
    thread.post { [library, handle] in
      guard let card = handle.value.withLock({ $0?.card }) else { return }
      _ = library.disconnect(card, Self.leaveCard)
    }
  }

  /// `SCardReconnect`.
  func reset(_ cancellation: Cancellation) throws {
    guard let (card, agreed) = handle.value.withLock({ $0 }) else { throw KeyGateError.cardLeft }
    try thread.run(by: nil, cancellation) { [library] in
      var again: UInt = 0
      try PCSCStatus.check(library.reconnect(card, Self.shared, agreed, Self.resetCard, &again))
    }
  }

  func transmit(
    _ command: [UInt8], by deadline: ContinuousClock.Instant?, _ cancellation: Cancellation
  )
    throws -> [UInt8]
  {
    guard let (card, agreed) = handle.value.withLock({ $0 }) else { throw KeyGateError.cardLeft }
    let reply = try thread.run(by: deadline, cancellation) { [library] in
      var request = pcsc_io_request(
        protocol: agreed, length: UInt(MemoryLayout<pcsc_io_request>.size))
      var reply = [UInt8](repeating: 0, count: Self.replyLimit)
      var length = UInt(reply.count)
      try PCSCStatus.check(
        library.transmit(card, &request, command, UInt(command.count), nil, &reply, &length))
      return Array(reply.prefix(Int(length)))
    }
    guard let reply else { throw KeyGateError.keyUnresponsive }
    return reply
  }
}
