import CPCSC
import KeyGateOS
import KeyGateProof

/// libpcsclite's calls. Each blocks for as long as pcscd or a card takes, and none can be interrupted.
struct PCSCLibrary: Sendable {
  let establishContext: pcsc_establish_context
  let releaseContext: pcsc_release_context
  let listReaders: pcsc_list_readers
  let getStatusChange: pcsc_get_status_change
  let connect: pcsc_connect
  let reconnect: pcsc_reconnect
  let beginTransaction: pcsc_begin_transaction
  let transmit: pcsc_transmit
  let disconnect: pcsc_disconnect

  init() throws(ReaderTrouble) {
    let library = SharedLibrary("libpcsclite.so.1")
    func find<Function>(_ name: String) throws(ReaderTrouble) -> Function {
      guard let function = library?.function(name, as: Function.self) else { throw .noLibrary }
      return function
    }
    establishContext = try find("SCardEstablishContext")
    releaseContext = try find("SCardReleaseContext")
    listReaders = try find("SCardListReaders")
    getStatusChange = try find("SCardGetStatusChange")
    connect = try find("SCardConnect")
    reconnect = try find("SCardReconnect")
    beginTransaction = try find("SCardBeginTransaction")
    transmit = try find("SCardTransmit")
    disconnect = try find("SCardDisconnect")
  }
}

/// A result code of PC/SC.
struct PCSCStatus: Equatable {
  static let success = Self(0)
  static let sharingViolation = Self(0x8010_000b)
  static let noService = Self(0x8010_001d)
  static let resetCard = Self(0x8010_0068)
  static let securityViolation = Self(0x8010_006a)

  private let code: UInt32

  private init(_ code: UInt32) { self.code = code }
  init(of result: Int) { code = UInt32(truncatingIfNeeded: result) }

  /// For a call on a card. Readers have many codes for one that has left, and for one that is mute.
  static func check(_ result: Int, otherwise failure: KeyGateError = .cardLeft) throws {
    switch Self(of: result) {
    case .success: return
    case .sharingViolation: throw KeyGateError.cardIsTaken
    // Another program has just reset it.
    case .resetCard: throw KeyGateError.keyBusy
    case .securityViolation: throw KeyGateError.readersUnusable(.refused)
    default: throw failure
    }
  }
}
