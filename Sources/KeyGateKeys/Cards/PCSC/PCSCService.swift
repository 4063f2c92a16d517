import CPCSC
import Glibc
import KeyGateOS
import KeyGateProcess

/// The readers of pcscd.
package final class PCSCService: CardService {
  /// How long pcscd may take to start, and to ask polkit.
  static let patience = Duration.seconds(10)
  private static let lookLimit = Duration.seconds(2)
  /// Room for pcscd's sixteen readers several times over.
  private static let namesLimit = 16384
  private static let readerIsEmpty: UInt = 0x10
  private static let cardIsPresent: UInt = 0x20

  private let watcher: CallThread
  private let talker: CallThread
  private let contexts: PCSCContexts

  /// Whether pcscd runs, or would be started. Finding out neither starts it nor loads its library.
  package static var isInstalled: Bool {
    access(variable("PCSCLITE_CSOCK_NAME") ?? "/run/pcscd/pcscd.comm", F_OK) == 0
  }

  /// Nil on a machine that has no pcscd.
  package static func connect(_ cancellation: Cancellation) throws -> (any CardService)? {
    guard isInstalled else { return nil }
    let contexts = try CallThread().run(by: .now + patience, cancellation) { try PCSCContexts() }
    guard let contexts else { throw ReaderTrouble.noAnswer }
    return try PCSCService(contexts)
  }

  package init(_ contexts: PCSCContexts) throws {
    self.contexts = contexts
    watcher = try CallThread()
    talker = try CallThread()
  }

  deinit {
    watcher.post { [contexts] in _ = contexts.library.releaseContext(contexts.watching) }
    talker.post { [contexts] in _ = contexts.library.releaseContext(contexts.talking) }
  }

  package func readers(_ cancellation: Cancellation) -> [ReaderState] {
    let states = try? watcher.run(by: .now + Self.lookLimit, cancellation) { [contexts] in
      Self.readerNames(in: contexts).compactMap { Self.state(of: $0, in: contexts) }
    }
    return states ?? []
  }

  package func connect(to reader: String, _ cancellation: Cancellation) throws -> any CardConnection
  {
    try PCSCCard(on: reader, in: contexts, through: talker, cancellation)
  }

  /// `SCardListReaders`.
  private static func readerNames(in contexts: PCSCContexts) -> [[CChar]] {
    var names = [CChar](repeating: 0, count: namesLimit)
    var length = UInt(namesLimit)
    let result = contexts.library.listReaders(contexts.watching, nil, &names, &length)
    guard PCSCStatus(of: result) == .success else { return [] }
    return names.prefix(Int(length)).split(separator: 0).map(Array.init)
  }

  /// `SCardGetStatusChange`, which answers at once when it is told of no earlier state.
  private static func state(of name: [CChar], in contexts: PCSCContexts) -> ReaderState? {
    (name + [0]).withUnsafeBufferPointer { terminated in
      var reader = pcsc_reader_state()
      reader.reader = terminated.baseAddress
      let result = contexts.library.getStatusChange(contexts.watching, 0, &reader, 1)
      guard PCSCStatus(of: result) == .success else { return nil }
      let content: ReaderState.Content =
        switch reader.state & (readerIsEmpty | cardIsPresent) {
        case readerIsEmpty: .nothing
        case cardIsPresent: .card
        default: .unknown
        }
      return ReaderState(
        name: String(cString: terminated.baseAddress!), content: content,
        events: Int(reader.state >> 16 & 0xffff))
    }
  }
}
