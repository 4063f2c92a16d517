import KeyGate
import KeyGateEngine
import KeyGateModel
import KeyGateOS

/// Prints the log as it is read, so that its size does not matter.
final class LogPrinter {
  /// A log under this size verifies before progress could be read.
  private static let longLog = 128 << 10

  private let asJSON: Bool
  private let terminal: Terminal?
  private var buffer: String
  private var isFirst = true
  private var percent: Int?

  init(asJSON: Bool, beside terminal: Terminal?) {
    self.asJSON = asJSON
    self.terminal = terminal
    buffer = asJSON ? #"{"entries":["# : ""
  }

  func print(_ line: LogLine) throws {
    buffer +=
      asJSON ? (isFirst ? "" : ",") + (try Output.jsonText(EntryJSON(line))) : line.text + "\n"
    isFirst = false
    if buffer.utf8.count > 32768 { try flush() }
  }

  func showProgress(_ bytesRead: Int, of size: Int) {
    guard size > Self.longLog, let terminal, terminal.isInForeground else { return }
    // A dumb terminal gets a line for each step.
    let step = Terminal.isDumb ? 20 : 1
    let now = min(bytesRead * 100 / size, 100) / step * step
    if now != percent { terminal.showStatus("Verifying the log: \(now)%") }
    percent = now
  }

  func finish(isSound: Bool) throws {
    if asJSON { buffer += #"],"ok":\#(isSound)}"# + "\n" }
    try flush()
  }

  func finish(failure: KeyGateError) throws {
    if asJSON, isFirst { return try Output.json(FailureJSON(error: ErrorJSON(failure))) }
    if asJSON {
      buffer += #"],"error":\#(try Output.jsonText(ErrorJSON(failure))),"ok":false}"# + "\n"
    }
    try flush()
  }

  private func flush() throws {
    terminal?.clearStatus()
    defer { buffer = "" }
    try Output.result(buffer, ending: "")
  }
}

private struct EntryJSON: Encodable {
  let file: String
  let line: Int
  let lines: Int?
  let verdict: LogLine.Verdict
  let time: Int64?
  let event: LogEntry.Event?
  let key, detail, reason, command, folder, requester: String?
  let policy: Policy?
  let secrets, chain: [String]?

  init(_ source: LogLine) {
    file = source.path
    line = source.number
    verdict = source.verdict
    lines = source.count > 1 ? source.count : nil
    let entry = source.entry
    let request = source.entry?.request
    time = entry?.time
    event = entry?.event
    key = entry?.key
    detail = entry?.detail
    reason = request?.reason
    command = request?.command
    folder = request?.folder
    policy = request?.policy
    secrets = request?.secrets
    chain = request?.chain
    requester = chain?.first
  }
}

extension LogLine {
  var trouble: String? {
    switch verdict {
    case .verified, .unchecked: nil
    case .torn:
      count == 1 ? "cut short, as by a crash" : "the first of \(count) that are not entries"
    case .edited: "this entry was edited"
    case .copied: "this entry is a copy of an earlier one"
    case .unknownKey: "no key that was ever enrolled here signed this entry"
    }
  }

  fileprivate var text: String {
    let verdict = trouble.map { "[line \(number): \($0)]" }
    guard let entry else { return verdict ?? "" }
    let request = entry.request
    let origin = request.map {
      "[" + ($0.folder.isEmpty ? "" : "in \($0.folder), ")
        + "by \($0.chain.joined(separator: " < "))]"
    }
    let parts = [
      Output.timestamp(Double(entry.time)), entry.event.rawValue.padded(to: 8), entry.key?.quoted,
      entry.detail.map { "(\($0))" },
      request.map { $0.reason + ($0.command.map { ": " + $0 } ?? "") },
      request.flatMap {
        $0.secrets.isEmpty ? nil : "with secrets " + $0.secrets.joined(separator: ", ")
      },
      origin, verdict,
    ]
    return parts.compactMap { $0?.escaped }.joined(separator: " ")
  }
}
