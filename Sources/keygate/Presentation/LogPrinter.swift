import KeyGate
import KeyGatePrompts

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
    if asJSON {
      if !isFirst { buffer += "," }
      buffer += try Output.jsonText(LogLineJSON(line))
    } else {
      buffer += line.text + "\n"
    }
    isFirst = false
    if buffer.utf8.count > 32768 { try flush() }
  }

  func showProgress(at line: LogLine) {
    guard line.totalBytes > Self.longLog, let terminal, terminal.isInForeground else { return }
    // A dumb terminal gets a line for each step.
    let step = Terminal.isDumb ? 20 : 1
    let now = min(line.bytesRead * 100 / line.totalBytes, 100) / step * step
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
