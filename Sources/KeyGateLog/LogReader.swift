import KeyGateProof

/// Reads the log and its file of refusals as one, oldest entry first.
package struct LogReader: Sendable {
  /// One of the two logs, with its next line read ahead.
  private struct Source {
    var cursor: LogCursor
    var next: LogCursor.Item?
    var chain: LogChain?

    var nextTime: Int64 { next?.decoded?.record.time ?? 0 }
  }

  private var sources: [Source]
  private var signatures: LogSignatures?
  private let totalBytes: Int

  /// With `keyring`, signatures and the chain are checked. No key needs to be attached.
  package init(_ log: AuditLog, verifyingWith keyring: Keyring?) throws {
    let main = try log.main.snapshots()
    let refusals = try log.refusals.snapshots()
    totalBytes = (main + refusals).reduce(0) { $0 + $1.size }
    sources = [main, refusals].map { Source(cursor: LogCursor($0, computesHashes: keyring != nil)) }
    for index in sources.indices { sources[index].next = try sources[index].cursor.next() }
    guard let keyring else { return }
    signatures = LogSignatures(keyring)
    sources[0].chain = LogChain(refusals: try LogChain.Refusals(in: refusals))
    sources[1].chain = LogChain(refusals: LogChain.Refusals())
  }

  /// Hands `take` the next line, and returns false at the end.
  package mutating func next(_ take: (LogLine) -> Void) throws -> Bool {
    let waiting = sources.indices.filter { sources[$0].next != nil }
    guard let index = waiting.min(by: { sources[$0].nextTime < sources[$1].nextTime }),
      var item = sources[index].next
    else { return false }
    if let decoded = item.decoded, let verdict = signatures?.verdict(on: decoded) {
      item.line.verdict = verdict
    }
    if sources[index].chain?.isBroken(before: item) == true { item.line.verdict = .chainBroken }
    item.line.bytesRead = sources.reduce(0) { $0 + $1.cursor.bytesRead }
    item.line.totalBytes = totalBytes
    take(item.line)
    sources[index].next = try sources[index].cursor.next()
    return true
  }
}
