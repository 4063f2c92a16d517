import KeyGateKeys
import KeyGateOS
import KeyGateProcess

/// How this machine stands with the folder of its last sync, as far as is known with no touch.
public struct SyncStatus: Equatable, Sendable {
  /// A network folder whose server has gone can keep a reader waiting for good.
  private static let patience = Duration.seconds(2)

  public let folder: String
  /// Whether the folder could be listed. It cannot while its disk is not mounted.
  public let isFolderReadable: Bool
  /// Whether the vault or the keys have changed here, or the folder has lost its copy of them.
  public let hasUnsyncedChanges: Bool
  /// Whether the folder has a copy of the vault that this machine has not merged.
  public let hasUnmetCopy: Bool

  /// Nil if this machine has never synced.
  package init?(of engine: Engine, _ cancellation: Cancellation) throws {
    guard let last = try LastSync.load(on: engine) else { return nil }
    let listing = try Mailbox<[String]?>()
    try WorkerThread { listing.post(try? SyncFolder(last.folder, creating: false).copies) }.detach()
    let copies = try listing.awaitAnswer(until: .now + Self.patience, cancellation) ?? nil
    folder = last.folder
    isFolderReadable = copies != nil
    hasUnsyncedChanges = try copies == [] || last.sentState != LastSync.state(of: engine)
    hasUnmetCopy = copies?.allSatisfy(last.metCopies.contains) == false
  }
}
