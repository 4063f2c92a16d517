/// A line of the log as it was found.
public struct LogLine: Sendable {
  /// What checking a line showed. Raw values are stable, and are what `--json` prints.
  #if hasAttribute(nonexhaustive)
    @nonexhaustive
  #endif
  public enum Verdict: String, Codable, Sendable {
    /// The signature covers the entry as it stands. An SSH key's covers only what SSH signs.
    case verified
    /// An event that no key signs, or any entry when signatures were not checked.
    case unchecked
    /// Cut short, as a crash or a full disk leaves a line.
    case torn
    case edited
    /// It repeats an earlier approval.
    case copied
    /// No enrolled or removed key has this entry's key id.
    case unknownKey = "unknown_key"
    /// An entry before this one was deleted, changed or moved.
    case chainBroken = "chain_broken"

    /// Whether something other than KeyGate has changed the log.
    public var isFault: Bool { [.edited, .copied, .unknownKey, .chainBroken].contains(self) }
  }

  /// The file that holds the line.
  public let path: String
  /// The line's number in that file, from 1.
  public let number: Int
  /// Nil for a line that is no entry.
  public let entry: LogEntry?
  public internal(set) var verdict: Verdict
  /// More than one where this stands for a run of torn lines.
  public internal(set) var count = 1
  /// The bytes of the log that have been read up to this line.
  public internal(set) var bytesRead = 0
  /// The bytes in all of the log's files.
  public internal(set) var totalBytes = 0
}
