import KeyGateModel

/// What a sync did.
public struct SyncReport: Sendable {
  /// A file in the folder that was not merged. It was left as it is.
  public struct SkippedFile: Equatable, Sendable {
    public let name: String
    public let reason: String
  }

  /// This machine had no vault before.
  public internal(set) var isNewHere = false
  /// The folder had no copy of the vault before.
  public internal(set) var isNewThere = false
  /// The number of secrets in the vault now.
  public internal(set) var secretCount = 0
  /// The vault's policy now.
  public internal(set) var policy = Policy.touch
  /// The secrets that were added, changed or removed here.
  public internal(set) var receivedSecrets: [String] = []
  /// The secrets that changed on both sides. The change that lost is in their history.
  public internal(set) var conflicts: [String] = []
  public internal(set) var addedKeys: [String] = []
  public internal(set) var removedKeys: [String] = []
  /// The keys that were enrolled here and opened the vault, and no longer open it.
  public internal(set) var droppedKeys: [String] = []
  /// The folder got a new copy, since it lacked something.
  public internal(set) var hasSent = false
  /// Unless this is empty, changes of another machine may be missing here.
  public internal(set) var skippedFiles: [SkippedFile] = []
}
