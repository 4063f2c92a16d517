import Glibc
import KeyGateKeys
import KeyGateProof

/// An asker's way to the card readers. It can open no socket once it is confined, so it connects to
/// pcscd before that, or not at all.
enum AskerCards: Sendable {
  case noService
  /// pcscd is there. The monitor starts another asker if the readers are needed.
  case notConnected
  case connected(PCSCContexts)
  case failed(ReaderTrouble)

  /// In seconds. A pcscd that hangs for longer ends the child, and so the request.
  private static let patience: UInt32 = 15

  /// It starts no thread, since one that began before the filter would not be held by it.
  init(connecting: Bool) {
    guard PCSCService.isInstalled else {
      self = .noService
      return
    }
    guard connecting else {
      self = .notConnected
      return
    }
    alarm(Self.patience)
    defer { alarm(0) }
    do { self = .connected(try PCSCContexts()) } catch { self = .failed(error) }
  }

  func service() throws -> (any CardService)? {
    switch self {
    case .noService: return nil
    case .connected(let contexts): return try PCSCService(contexts)
    case .failed(let trouble): throw trouble
    case .notConnected:
      throw KeyGateError(
        .noKey, KeyGateError.noKey.message, hint: KeyGateError.noKey.hint, cause: .needsCardReaders)
    }
  }
}
