import FoundationEssentials
import KeyGateProof

/// Reads every released version of a log entry into today's value, in memory: reading never
/// rewrites a file. For a new version, copy the old shape into this file and add a case for it.
package enum LogMigration {
  /// One line of the log.
  package static func logRecord(from json: Data) -> DecodedLogRecord? {
    if let record = try? JSONDecoder().decode(LogRecordOfAnyVersion.self, from: json) {
      return record.decoded
    }
    return try? JSONDecoder().decode(LaterEvent.self, from: json).decoded
  }
}

private struct LogRecordOfAnyVersion: Decodable {
  let decoded: DecodedLogRecord?

  init(from decoder: any Decoder) throws {
    switch try FormatVersion(from: decoder).version {
    case 1: decoded = try LogRecordVersion1(from: decoder).migrated()
    case LogRecord.currentVersion:
      let record = try LogRecord(from: decoder)
      decoded = DecodedLogRecord(record: record, clientData: record.request?.clientData)
    default: decoded = nil
    }
  }
}

/// What can be read of an event from a later release, whose other fields may have any shape.
private struct LaterEvent: Decodable {
  let event: String
  let time: Int64
  let previous: String?
  let startsFile: Bool?

  var decoded: DecodedLogRecord? {
    var record = LogRecord(event: event, time: time)
    record.previous = previous
    record.startsFile = startsFile
    return record.knownEvent == .unknown ? DecodedLogRecord(record: record, clientData: nil) : nil
  }
}

/// Version 1 had no chain, and one text that was either the action or the caller's reason.
private struct LogRecordVersion1: Decodable {
  struct Request: Decodable {
    let nonce: Data
    let time: Int64
    let policy: Policy
    let reason: String
    let command: String?
    let secrets: [String]
    let folder: String
    let requester: String

    var clientData: Data {
      var fields = [
        "keygate-request-1", nonce.base64EncodedString(), String(time), policy.rawValue,
      ]
      fields += [reason, Challenge.field(optional: command), folder, requester]
      return Challenge.netstrings(fields + secrets)
    }

    var migrated: Challenge {
      get throws {
        let request = KeyGateProof.Request(
          Action(.unlock, reason, command: command, releasing: secrets), reason: nil,
          policy: policy,
          requester: Requester(process: 0, chain: [requester], folder: Array(folder.utf8)))
        var challenge = try Challenge(request, nonce: nonce, time: time, log: nil)
        // It did not say which kind of action it was.
        challenge.action = ""
        return challenge
      }
    }
  }

  let event: String
  let time: Int64
  let key: String?
  let keyID: String?
  let request: Request?
  let assertion: Assertion?
  let detail: String?

  func migrated() throws -> DecodedLogRecord {
    var record = LogRecord(event: event, time: time)
    record.key = key
    record.keyID = keyID
    record.request = try request?.migrated
    record.assertion = assertion
    record.detail = detail
    return DecodedLogRecord(record: record, clientData: request?.clientData)
  }
}

/// An entry of any version, read into today's form.
package struct DecodedLogRecord: Sendable {
  package let record: LogRecord
  /// The bytes that a key signed for the request, in the form of the entry's own version.
  package let clientData: Data?
}
