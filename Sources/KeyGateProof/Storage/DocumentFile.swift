import FoundationEssentials
import KeyGateOS
import Synchronization

/// The file of one `StoredDocument`.
package final class DocumentFile<Document: StoredDocument>: Sendable {
  private struct Contents {
    let bytes: Data
    let document: Document
  }

  private static var sizeLimit: Int { 4 << 20 }

  package let file: PrivateFile
  /// A request reads a file several times, and 64 keys take 2 ms to decode.
  private let lastRead = Mutex<Contents?>(nil)

  package init(_ file: PrivateFile) { self.file = file }

  /// Nil only when the file does not exist.
  package func load() throws -> Document? {
    guard let bytes = try file.read(limit: Self.sizeLimit).map(Data.init(_:)) else {
      lastRead.withLock { $0 = nil }
      return nil
    }
    if let last = lastRead.withLock({ $0 }), last.bytes == bytes { return last.document }
    if let document = Document.decoded(from: bytes), document.isSound {
      lastRead.withLock { $0 = Contents(bytes: bytes, document: document) }
      return document
    }
    if let version = formatVersion(of: bytes), version > Document.currentVersion {
      throw KeyGateError.tooNew(file.path, version: version)
    }
    throw KeyGateError(
      .storeUnreadable, "\(file.path) is damaged or cut short. It was left as it is.",
      hint: Document.remedy)
  }

  /// Keeps the unknown fields of what `load` last read, which the caller did under the folder's
  /// lock and still holds it. Nothing is saved that `load` would refuse.
  package func save(_ document: Document, beforeReplacing: () throws -> Void = {}) throws {
    let bytes: Data
    if let old = lastRead.withLock({ $0 }) {
      bytes = try document.encoded(keepingUnknownFieldsOf: old.bytes, readAs: old.document)
    } else {
      bytes = try document.encoded()
    }
    guard document.isSound, bytes.count <= Self.sizeLimit else {
      throw KeyGateError(
        .limitExceeded, "\(file.path) cannot hold this change, so it was left as it is.",
        hint: "See the limits in keygate(1).")
    }
    try bytes.withUnsafeBytes { try file.replace(with: $0) { _ in try beforeReplacing() } }
  }
}
