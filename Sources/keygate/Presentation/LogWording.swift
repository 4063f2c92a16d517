import KeyGate
import KeyGateProcess

/// One line of `keygate log --json`.
struct LogLineJSON: Encodable {
  let file: String
  let line: Int
  let lines: Int?
  let verdict: LogLine.Verdict
  var time: Int64?
  var event: LogEvent?
  /// The stored name of an event that this release does not know.
  var eventName: String?
  var key, detail: String?
  var action, summary, reason, command, commandHash, changesHash, folder, requester: String?
  var policy: Policy?
  var rememberedPin: Bool?
  var secrets, changes, fileVariables, chain: [String]?

  init(_ source: LogLine) {
    file = source.path
    line = source.number
    verdict = source.verdict
    lines = source.count > 1 ? source.count : nil

    guard let entry = source.entry else { return }
    time = entry.record.time
    event = entry.event
    eventName = entry.event == .unknown ? entry.eventName : nil
    key = entry.keyName
    detail = entry.detail
    rememberedPin = entry.usedRememberedPIN ? true : nil

    guard let request = entry.request else { return }
    action = request.action
    summary = request.summary
    // Scripts rely on this field being there, with the action's words if no reason was given.
    reason = request.reason ?? request.summary
    command = request.command
    commandHash = request.commandHash
    secrets = request.secrets
    changes = request.changes
    fileVariables = request.fileVariables.isEmpty ? nil : request.fileVariables
    changesHash = request.changesHash
    folder = request.folder
    policy = request.policy
    chain = request.chain
    requester = request.chain.first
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
    case .chainBroken: "an entry before this one was deleted, changed or moved"
    }
  }

  /// One line of `keygate log`.
  var text: String {
    var parts = entry?.textParts ?? []
    if let trouble { parts.append("[line \(number): \(trouble)]") }
    return parts.joined(separator: " ").escaped
  }
}

extension LogEntry {
  fileprivate var textParts: [String] {
    var parts = [timestamp(time.timeIntervalSince1970), event.rawValue.padded(to: 8)]
    if event == .unknown { parts.append("event \(eventName.quoted)") }
    if let keyName { parts.append(keyName.quoted) }
    if let detail { parts.append("(\(detail))") }
    if usedRememberedPIN { parts.append("(remembered PIN)") }
    return parts + (request?.textParts ?? [])
  }
}

extension LoggedRequest {
  fileprivate var textParts: [String] {
    var parts = [command.map { "\(summary): \($0)" } ?? summary]
    if let commandHash { parts.append("(SHA-256 \(commandHash))") }
    if !secrets.isEmpty { parts.append("with secrets " + secrets.joined(separator: ", ")) }
    if !changes.allSatisfy({ summary.contains("\"\($0)\"") }) {
      parts.append("(names: \(changes.joined(separator: ", ")))")
    }
    if !fileVariables.isEmpty {
      parts.append("(set by a file: \(fileVariables.joined(separator: ", ")))")
    }
    if let reason { parts.append("for the reason \"\(reason)\"") }
    let place = folder.isEmpty ? "" : "in \(folder), "
    return parts + ["[\(place)by \(chain.joined(separator: " < "))]"]
  }
}
