import KeyGate

private struct LogJSON: Encodable {
  struct Entry: Encodable {
    let file: String
    let line: Int
    let verdict: LogLine.Verdict
    let time: Int64?
    let event: LogEntry.Event?
    let key, detail, reason, command, folder, requester: String?
    let policy: Policy?
    let secrets: [String]?

    init(_ source: LogLine) {
      (file, line, verdict) = (source.path, source.number, source.verdict)
      let (entry, request) = (source.entry, source.entry?.request)
      (time, event, key, detail) = (entry?.time, entry?.event, entry?.key, entry?.detail)
      (reason, command, folder) = (request?.reason, request?.command, request?.folder)
      (requester, policy, secrets) = (request?.requester, request?.policy, request?.secrets)
    }
  }

  let ok: Bool
  let entries: [Entry]
}

extension Run {
  func log() throws -> Int32 {
    let lines = try answering { try gate().readLog(verifying: invocation.has(.verify)) }
    let faults = invocation.has(.verify) ? lines.filter(\.verdict.isFault) : []
    if invocation.has(.json) {
      try Output.json(LogJSON(ok: faults.isEmpty, entries: lines.map(LogJSON.Entry.init)))
    } else {
      if !lines.isEmpty { try Output.result(lines.map(Self.describe).joined(separator: "\n")) }
      if invocation.has(.verify) {
        let torn = lines.count { $0.verdict == .torn }
        try Output.result(
          "\(counted(lines.count { $0.verdict == .verified }, "approval")) verified, \(faults.count) not. "
            + (torn == 0 ? "" : "\(counted(torn, "line")) cut short could not be checked. ")
            + "Other entries are unsigned, and a deleted entry leaves no trace.")
      }
    }
    for fault in faults {
      Output.note(
        "error: \(fault.path.escaped), line \(fault.number): \(Self.explain(fault.verdict) ?? "").")
    }
    if !faults.isEmpty {
      Output.note("hint: Do not rely on these entries. Something other than KeyGate wrote them.")
    }
    return faults.isEmpty ? 0 : 1
  }

  private static func describe(_ line: LogLine) -> String {
    let verdict = explain(line.verdict).map { "[line \(line.number): \($0)]" }
    guard let entry = line.entry else { return verdict ?? "" }
    let request = entry.request
    let parts = [
      Output.timestamp(Double(entry.time)), entry.event.rawValue.padded(to: 8), entry.key?.quoted,
      entry.detail.map { "(\($0))" },
      request.map { $0.reason + ($0.command.map { ": " + $0 } ?? "") },
      request.flatMap {
        $0.secrets.isEmpty ? nil : "with secrets " + $0.secrets.joined(separator: ", ")
      },
      request.map { "[in \($0.folder), by \($0.requester)]" }, verdict,
    ]
    return parts.compactMap { $0?.escaped }.joined(separator: " ")
  }

  private static func explain(_ verdict: LogLine.Verdict) -> String? {
    switch verdict {
    case .verified, .unchecked: nil
    case .torn: "cut short, as by a crash"
    case .edited: "this entry was edited"
    case .copied: "this entry is a copy of an earlier one"
    case .unknownKey: "no key that was ever enrolled here signed this entry"
    }
  }
}
