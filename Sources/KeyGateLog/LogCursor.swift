import KeyGateProof

/// Walks a log's older file and then its newer one, holding one file and one entry at a time.
struct LogCursor {
  /// A line, with what checking it needs.
  struct Item {
    var line: LogLine
    var decoded: DecodedLogRecord?
    /// What the next entry names this one by. Nil for a torn line, and where nobody asked.
    var hash: String?
    var isInOlderFile = false
  }

  private struct Position {
    var rest: ArraySlice<UInt8> = []
    var number = 0
    var bytesRead = 0
  }

  /// Far more than crashes leave. Past it, torn lines are counted in runs.
  private static let tornLinesListed = 100
  /// Every whole entry ends with its version, so a broken line that does too was changed.
  private static let entryEndings = (1...LogRecord.currentVersion).map {
    Array(#""version":\#($0)}"#.utf8)
  }

  private var pending: [LogSnapshot]
  private var path = ""
  private var isInOlderFile = false
  private var position = Position()
  private var tornLines = 0
  private let computesHashes: Bool
  /// The hash of the latest entry in this file.
  private var lastHash = ""

  init(_ files: [LogSnapshot], computesHashes: Bool) {
    pending = files
    self.computesHashes = computesHashes
  }

  var bytesRead: Int { position.bytesRead }

  /// An entry comes back `unchecked`.
  mutating func next() throws -> Item? {
    while true {
      if let text = nextText() { return try item(from: text) }
      guard !pending.isEmpty else { return nil }
      let file = pending.removeFirst()
      path = file.path
      isInOlderFile = file.isOlder
      position.rest = try file.read()
      position.number = 0
      lastHash = ""
    }
  }

  private mutating func item(from text: ArraySlice<UInt8>) throws -> Item {
    if let link = ChainLink(text) { return try item(from: link) }
    if Self.entryEndings.contains(where: { text.suffix($0.count).elementsEqual($0) }) {
      return Item(line: line(nil, .edited))
    }
    var torn = line(nil, .torn)
    tornLines += 1
    while tornLines > Self.tornLinesListed {
      let before = position
      guard let following = nextText(), !ChainLink.mayBeEntry(following) else {
        position = before
        break
      }
      torn.count += 1
    }
    return Item(line: torn)
  }

  private mutating func item(from link: ChainLink) throws -> Item {
    guard link.version <= LogRecord.currentVersion else {
      throw KeyGateError.tooNew(path, version: link.version)
    }
    let decoded = LogMigration.logRecord(from: link.text)
    let entry = decoded.map { LogEntry($0.record) }
    var item = Item(
      line: line(entry, entry == nil ? .edited : .unchecked), decoded: decoded,
      isInOlderFile: isInOlderFile)
    if computesHashes {
      lastHash = try link.hash(after: lastHash)
      item.hash = lastHash
    }
    return item
  }

  private func line(_ entry: LogEntry?, _ verdict: LogLine.Verdict) -> LogLine {
    LogLine(path: path, number: position.number, entry: entry, verdict: verdict)
  }

  /// The file's next line that is not blank.
  private mutating func nextText() -> ArraySlice<UInt8>? {
    while !position.rest.isEmpty {
      let line = position.rest.prefix { $0 != 0x0a }
      position.rest = position.rest.dropFirst(line.count + 1)
      position.bytesRead += line.count + 1
      position.number += 1
      let text = ChainLink.trimmed(line)
      if !text.isEmpty { return text }
    }
    return nil
  }
}
