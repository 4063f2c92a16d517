import FoundationEssentials
import KeyGateModel
import KeyGateOS

/// Walks a log's older file and then its newer one, holding one file and one entry at a time.
struct LogCursor {
  /// Far more than crashes leave. Past it, torn lines are counted in runs.
  private static let tornLinesListed = 100
  /// Decoding takes many times a line's size, and no entry comes near this.
  private static let lineLimit = 3 << 20

  private var pending: [PrivateFile]
  private var file: PrivateFile
  private var rest: ArraySlice<UInt8> = []
  private var number = 0
  private var tornLines = 0
  private(set) var bytesRead = 0

  init(_ log: PrivateFile) {
    file = log
    pending = [log.older, log]
  }

  /// An entry comes back `unchecked`.
  mutating func next() throws -> LogLine? {
    while true {
      if let text = nextText() { return try line(from: text) }
      guard !pending.isEmpty else { return nil }
      file = pending.removeFirst()
      rest = try file.read(limit: 4 * Gate.logRotationSize)?[...] ?? []
      if rest.starts(with: byteOrderMark) { rest.removeFirst(byteOrderMark.count) }
      number = 0
    }
  }

  private mutating func line(from text: ArraySlice<UInt8>) throws -> LogLine {
    if Self.mayBeEntry(text), text.count <= Self.lineLimit {
      let json = Data(text)
      let entry = try? JSONDecoder().decode(LogEntry.self, from: json)
      if entry?.version == LogEntry.currentVersion {
        return LogLine(path: file.path, number: number, entry: entry, verdict: .unchecked)
      }
      try file.refuse(json, ifNewerThan: LogEntry.currentVersion)
    }
    // Every whole entry ends with its version, so a broken line that does too was changed.
    if text.reversed().starts(with: #""version":1}"#.utf8.reversed()) {
      return LogLine(path: file.path, number: number, entry: nil, verdict: .edited)
    }
    var torn = LogLine(path: file.path, number: number, entry: nil, verdict: .torn)
    tornLines += 1
    while tornLines > Self.tornLinesListed {
      let before = (rest, number, bytesRead)
      guard let following = nextText(), !Self.mayBeEntry(following) else {
        (rest, number, bytesRead) = before
        break
      }
      torn.count += 1
    }
    return torn
  }

  private static func mayBeEntry(_ text: ArraySlice<UInt8>) -> Bool {
    text.count >= #"{"version":1}"#.utf8.count && text.last == UInt8(ascii: "}")
  }

  /// The file's next line that is not blank, without the space at its end.
  private mutating func nextText() -> ArraySlice<UInt8>? {
    while !rest.isEmpty {
      var text = rest.prefix { $0 != 0x0a }
      rest = rest.dropFirst(text.count + 1)
      bytesRead += text.count + 1
      number += 1
      while let last = text.last, last == 0x0d || last == 0x20 || last == 0x09 { text.removeLast() }
      if !text.isEmpty { return text }
    }
    return nil
  }
}
