import FoundationEssentials

/// A line of the log as it was found.
package struct LogLine: Sendable {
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
  package let verdict: Verdict
}

extension Gate {
  /// Oldest first. Checking signatures needs no key to be attached.
  package func readLog(verifying: Bool) throws -> [LogLine] {
    let keyring = verifying ? try loadKeyring() : Keyring()
    let keys = keyring.keys + keyring.retired
    var nonces = Set<Data>()
    func verdict(on entry: LogEntry) -> LogLine.Verdict {
      guard verifying else { return .unchecked }
      guard entry.event == .approved else { return entry.assertion == nil ? .unchecked : .edited }
      guard let key = keys.first(where: { $0.id == entry.keyID }) else { return .unknownKey }
      guard let request = entry.request, request.time == entry.time, entry.detail == nil,
        (key.formerNames + [key.name]).contains(entry.key ?? ""),
        (try? entry.assertion?.verify(
          request.clientData, by: key.credential, requiring: max(request.policy, key.policy)))
          != nil
      else { return .edited }
      return nonces.insert(request.nonce).inserted ? .verified : .copied
    }

    return try [olderLog, locations.log].flatMap { file in
      let lines = try file.read(limit: 4 * Self.logRotationSize) ?? []
      return try zip(1..., lines.split(separator: 0x0a, omittingEmptySubsequences: false))
        .filter { !$1.isEmpty }
        .map { number, line in
          let entry = try Self.entry(from: Data(line), in: file)
          // Every whole entry ends with its version, so a broken line that does too was changed.
          let isWhole = line.reversed().starts(with: #""version":1}"#.utf8.reversed())
          return LogLine(
            path: file.path, number: number, entry: entry,
            verdict: entry.map(verdict) ?? (isWhole ? .edited : .torn))
        }
    }
  }

  private static func entry(from line: Data, in file: PrivateFile) throws -> LogEntry? {
    let entry = try? JSONDecoder().decode(LogEntry.self, from: line)
    if entry?.version == LogEntry.currentVersion { return entry }
    try file.refuse(line, ifNewerThan: LogEntry.currentVersion)
    return nil
  }
}
