import KeyGateModel

/// A line of the log as it was found.
package struct LogLine: Sendable {
  /// What checking the line showed.
  package enum Verdict: String, Encodable, Sendable {
    /// The signature covers the entry as it stands.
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

    package var isFault: Bool { [.edited, .copied, .unknownKey].contains(self) }
  }

  package let path: String
  package let number: Int
  package let entry: LogEntry?
  package var verdict: Verdict
  /// More than one where this stands for a run of torn lines.
  package var count = 1
}
