import FoundationEssentials
import KeyGateProof

/// One entry of the log. Its texts are as they were stored, and may hold control characters.
public struct LogEntry: Equatable, Sendable {
  package let record: LogRecord

  package init(_ record: LogRecord) { self.record = record }

  public var event: LogEvent { record.knownEvent }
  /// The event's stored name, which says more where ``event`` is unknown.
  public var eventName: String { record.event }
  public var time: Date { Date(timeIntervalSince1970: Double(record.time)) }
  /// The name that the key had at the time.
  public var keyName: String? { record.key }
  /// The code of a refusal, or what changed.
  public var detail: String? { record.detail }
  /// Whether the key was given a PIN that the agent remembered, and not one that was typed.
  public var usedRememberedPIN: Bool { record.rememberedPIN == true }
  /// What was asked for, if the event is about a request.
  public var request: LoggedRequest? { record.request.map(LoggedRequest.init) }
}

/// A request as the log keeps it. In an approval, the key's signature covers all of it.
public struct LoggedRequest: Equatable, Sendable {
  let challenge: Challenge

  /// The kind of action, such as `run` or `remove_secrets`. Nil in an entry of format 1.
  public var action: String? { challenge.action.isEmpty ? nil : challenge.action }
  /// The action in plain words. In an entry of format 1, a caller's reason may stand here.
  public var summary: String { challenge.summary }
  /// The reason that the caller gave.
  public var reason: String? { challenge.reason }
  public var policy: Policy { challenge.policy }
  /// The command, shortened to 4,096 characters.
  public var command: String? { challenge.command }
  /// The SHA-256 of the whole command, in hexadecimal, if it had to be shortened.
  public var commandHash: String? { challenge.commandHash }
  /// The secrets whose values were asked for.
  public var secrets: [String] { challenge.secrets }
  /// The names of the variables that `.env` files set.
  public var fileVariables: [String] { challenge.variables?.names ?? [] }
  /// The first 256 of the secrets or keys that were to be stored, enrolled or removed.
  public var changes: [String] { challenge.names }
  /// The SHA-256 of all those names, each followed by a newline, if there were more.
  public var changesHash: String? { challenge.namesHash }
  /// The working folder, or empty if it was not known.
  public var folder: String { challenge.folder }
  /// The program that asked, then the programs that started it.
  public var chain: [String] { challenge.chain }
}

extension LogRecord {
  package var knownEvent: LogEvent { LogEvent(rawValue: event) ?? .unknown }
}

extension Challenge {
  /// The program that asked, then the programs that started it.
  package var chain: [String] {
    requester.utf8.split(separator: 0x0a).map { String(decoding: $0, as: UTF8.self) }
  }
}
