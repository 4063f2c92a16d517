import FoundationEssentials
import KeyGateModel

extension Gate {
  /// The bytes in all of the log's files.
  package func logSize() throws -> Int {
    try [locations.log, locations.refusals].flatMap { [$0.older, $0] }
      .reduce(0) { try $0 + ($1.open()?.status().st_size ?? 0) }
  }

  /// Gives `take` each line, oldest first, with the number of bytes read so far. Checking
  /// signatures needs no key to be attached.
  package func readLog(verifying: Bool, _ take: (LogLine, _ bytesRead: Int) throws -> Void) throws {
    var verifier = verifying ? LogVerifier(try loadKeyring()) : nil
    var cursors = [LogCursor(locations.log), LogCursor(locations.refusals)]
    var heads = try cursors.indices.map { try cursors[$0].next() }
    func earliest() -> Int? {
      heads.indices.filter { heads[$0] != nil }
        .min { heads[$0]?.entry?.time ?? 0 < heads[$1]?.entry?.time ?? 0 }
    }
    while let index = earliest(), var line = heads[index] {
      if let entry = line.entry, let verdict = verifier?.verdict(on: entry) {
        line.verdict = verdict
      }
      try take(line, cursors.reduce(0) { $0 + $1.bytesRead })
      heads[index] = try cursors[index].next()
    }
  }
}

private struct LogVerifier {
  private let keys: [KeyRecord]
  private var nonces = Set<Data>()

  init(_ keyring: Keyring) { keys = keyring.keys + keyring.retired }

  mutating func verdict(on entry: LogEntry) -> LogLine.Verdict {
    guard entry.event == .approved else { return entry.assertion == nil ? .unchecked : .edited }
    guard let key = keys.first(where: { $0.id == entry.keyID }) else { return .unknownKey }
    guard let request = entry.request, request.time == entry.time, entry.detail == nil,
      (key.formerNames + [key.name]).contains(entry.key ?? ""),
      (try? entry.assertion?.verify(
        request.clientData, by: key.credential, requiring: max(request.policy, key.policy))) != nil
    else { return .edited }
    return nonces.insert(request.nonce).inserted ? .verified : .copied
  }
}
