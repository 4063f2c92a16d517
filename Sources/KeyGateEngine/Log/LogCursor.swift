import FoundationEssentials
import KeyGateModel
import KeyGateOS

/// Walks a log's older file and then its newer one, holding one file and one entry at a time.
struct LogCursor {
  /// A line, with what checking it needs.
  struct Item {
    var line: LogLine
    var decoded: DecodedLogRecord?
    /// The bytes that the next entry's hash covers.
    var text = Data()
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

  init(_ files: [LogSnapshot]) { pending = files }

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
    }
  }

  private mutating func item(from text: ArraySlice<UInt8>) throws -> Item {
    if LogFile.mayBeEntry(text), text.count <= LogFile.lineLimit {
      let json = Data(text)
      if let decoded = Migrations.logRecord(from: json) {
        let line = line(LogEntry(decoded.record), .unchecked)
        return Item(line: line, decoded: decoded, text: json, isInOlderFile: isInOlderFile)
      }
      if let version = Migrations.version(of: json), version > LogRecord.currentVersion {
        throw KeyGateError.tooNew(path, version: version)
      }
    }
    if Self.entryEndings.contains(where: { text.suffix($0.count).elementsEqual($0) }) {
      return Item(line: line(nil, .edited))
    }
    var torn = line(nil, .torn)
    tornLines += 1
    while tornLines > Self.tornLinesListed {
      let before = position
      guard let following = nextText(), !LogFile.mayBeEntry(following) else {
        position = before
        break
      }
      torn.count += 1
    }
    return Item(line: torn)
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
      let text = LogFile.trimmed(line)
      if !text.isEmpty { return text }
    }
    return nil
  }
}
