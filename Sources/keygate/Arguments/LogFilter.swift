import Glibc
import KeyGate
import KeyGateOS
import KeyGateProof
import KeyGateStore
import KeyGateVault

/// Which lines `keygate log` shows: `--since`, `--event`, `--secret` and `--last`.
struct LogFilter {
  let last: Int?
  private let since: Int64?
  private let events: [LogEvent]
  private let secrets: [String]

  init(_ invocation: Invocation, now: Int64) throws {
    last = try invocation.value(.last).map { text in
      guard let count = Int(text.trimmed), count >= 0 else {
        throw KeyGateError(
          .usage, "\(text.quoted) is not a value for --last.", hint: "Give a number, such as 20.")
      }
      return count
    }
    since = try invocation.value(.since).map { text in
      guard let time = Self.time(parsing: text.trimmed.lowercased(), now: now) else {
        throw KeyGateError(
          .usage, "\(text.quoted) is not a value for --since.",
          hint:
            "Give an age (45m, 2h, 7d), today, yesterday, or a local time (2026-03-01, \"2026-03-01 14:00\")."
        )
      }
      return time
    }
    secrets = invocation.values(.secret)
    for name in secrets { try VaultContents.check(name: name) }
    events = try invocation.values(.event)
      .flatMap { $0.split(separator: ",", omittingEmptySubsequences: false) }.map(Self.event)
  }

  /// A line that could not be read has neither a time nor an event.
  func admits(_ line: LogLine) -> Bool {
    guard let entry = line.entry else { return since == nil && events.isEmpty && secrets.isEmpty }
    return entry.record.time >= since ?? .min && (events.isEmpty || events.contains(entry.event))
      && (secrets.isEmpty || entry.request.map(isAboutSecrets) == true)
  }

  /// A name that ends in a slash stands for all in that folder.
  private func isAboutSecrets(_ request: LoggedRequest) -> Bool {
    let changesSecrets = [Action.Kind.storeSecrets, .removeSecrets, .renameSecret].contains {
      $0.rawValue == request.action
    }
    return (request.secrets + (changesSecrets ? request.changes : [])).contains { logged in
      secrets.contains { wanted in
        let isFolder = wanted.hasSuffix("/")
        return (isFolder && logged.hasPrefix(wanted)) || SecretPattern(logged).matches(wanted)
      }
    }
  }

  private static func event(named name: Substring) throws -> LogEvent {
    if let event = LogEvent(rawValue: name.trimmed.lowercased()) { return event }
    let names = LogEvent.allCases.map(\.rawValue)
    throw KeyGateError(
      .usage, "\(name.quoted) is not an event.",
      hint: name.closest(among: names).map { "Did you mean `\($0)`?" }
        ?? "The events are \(names.joined(separator: ", ")).")
  }

  private static func time(parsing text: String, now: Int64) -> Int64? {
    if let age = Duration(parsing: text) { return now - Int64(age.wholeSeconds) }
    if let daysBack = ["today", "yesterday"].firstIndex(of: text) {
      var time = time_t(now)
      var today = tm()
      localtime_r(&time, &today)
      let date = [today.tm_year + 1900, today.tm_mon + 1, today.tm_mday - Int32(daysBack)]
      return localTime(date + [0, 0, 0]).time
    }
    let fields = text.split(omittingEmptySubsequences: false, whereSeparator: "-t :".contains)
    let numbers = fields.compactMap { UInt16($0).map(Int32.init) }
    guard numbers.count == fields.count, [3, 5, 6].contains(numbers.count), numbers[0] >= 1970
    else { return nil }
    let padded = Array((numbers + [0, 0, 0]).prefix(6))
    let (time, day) = localTime(padded)
    // mktime turns 31 February into a day in March.
    return day == Array(padded.prefix(3)) && padded[4] < 60 && padded[5] < 60 ? time : nil
  }

  /// From year, month, day, hour, minute and second. It gives back the day that they came to.
  private static func localTime(_ numbers: [Int32]) -> (time: Int64, day: [Int32]) {
    var parts = tm()
    parts.tm_year = numbers[0] - 1900
    parts.tm_mon = numbers[1] - 1
    parts.tm_mday = numbers[2]
    parts.tm_hour = numbers[3]
    parts.tm_min = numbers[4]
    parts.tm_sec = numbers[5]
    parts.tm_isdst = -1
    let time = mktime(&parts)
    return (Int64(time), [parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday])
  }
}
