import FoundationEssentials
import KeyGateModel
import KeyGateOS
import Synchronization

private struct VersionOnly: Decodable { let version: Int }

/// The last document that was decoded, to reuse for as long as its file has the same bytes.
package final class DocumentMemo<Document: StoredDocument>: Sendable {
  fileprivate let last = Mutex<(data: Data, document: Document)?>(nil)
}

extension PrivateFile {
  private static let documentLimit = 4 << 20

  /// Nil only when the file does not exist.
  package func load<Document: StoredDocument>(_: Document.Type, memo: DocumentMemo<Document>? = nil)
    throws
    -> Document?
  {
    guard let data = try read(limit: Self.documentLimit).map(Data.init(_:)) else { return nil }
    if let last = memo?.last.withLock({ $0 }), last.data == data { return last.document }
    let document = try? JSONDecoder().decode(Document.self, from: data)
    if let document, document.version == Document.currentVersion, document.isSound {
      memo?.last.withLock { $0 = (data, document) }
      return document
    }
    try refuse(data, ifNewerThan: Document.currentVersion)
    throw KeyGateError(
      .storeUnreadable, "\(path) is damaged or cut short. It was left as it is.",
      hint: Document.remedy)
  }

  /// Tells a newer format from damage, whatever shape the rest of it has.
  package func refuse(_ json: Data, ifNewerThan current: Int) throws {
    if let found = try? JSONDecoder().decode(VersionOnly.self, from: json).version, found > current
    {
      throw KeyGateError.tooNew(path, version: found)
    }
  }

  /// The caller holds the folder's lock. Nothing is saved that `load` would refuse.
  package func save(_ document: some StoredDocument, beforeReplacing: () throws -> Void = {}) throws
  {
    let data = try document.json(layout: .prettyPrinted) + [UInt8(ascii: "\n")]
    guard document.isSound, data.count <= Self.documentLimit else {
      throw KeyGateError(
        .limitExceeded, "\(path) cannot hold this change, so it was left as it is.",
        hint: "See the limits in keygate(1).")
    }
    try data.withUnsafeBytes { try replace(with: $0) { _ in try beforeReplacing() } }
  }
}
