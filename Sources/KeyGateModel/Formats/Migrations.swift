import FoundationEssentials

/// The one place that knows older formats. Each function reads every released version of one
/// format into today's value, in memory: reading never rewrites a file.
///
/// For a new version, copy the old shape into this file and add a case for it.
package enum Migrations {
  /// `keys.json`, `state.json` or a grace window. Each has had one version so far.
  package static func document<Document: StoredDocument>(_: Document.Type, from json: Data)
    -> Document?
  {
    let document = try? JSONDecoder().decode(Document.self, from: json)
    return document?.version == Document.currentVersion ? document : nil
  }

  /// One line of the log.
  package static func logRecord(from json: Data) -> DecodedLogRecord? {
    if let record = try? JSONDecoder().decode(LogRecordOfAnyVersion.self, from: json) {
      return record.decoded
    }
    return try? JSONDecoder().decode(LaterEvent.self, from: json).decoded
  }

  /// The rules of a version 1 wrapper: a shell script, which describes itself on its second line.
  package static func wrapperScript(_ bytes: [UInt8], path: String) throws -> WrapperVersion1? {
    let signature = "# keygate wrapper ".utf8
    let lines = bytes.split(separator: 0x0a, maxSplits: 2)
    guard lines.count == 3, lines[1].starts(with: signature) else { return nil }
    let json = Data(lines[1].dropFirst(signature.count))
    guard let script = try? JSONDecoder().decode(WrapperVersion1.self, from: json) else {
      return nil
    }
    guard script.version <= 1 else { throw KeyGateError.tooNew(path, version: script.version) }
    return script
  }

  /// The version that a JSON object names, whatever shape the rest of it has.
  package static func version(of json: Data) -> Int? {
    try? JSONDecoder().decode(VersionOnly.self, from: json).version
  }
}

/// What a version 1 wrapper says of itself. It had no patterns.
package struct WrapperVersion1: Decodable {
  let version: Int
  package let name: String
  package let words: [String]
  package let options: [String]
}

private struct VersionOnly: Decodable { let version: Int }

private struct LogRecordOfAnyVersion: Decodable {
  let decoded: DecodedLogRecord?

  init(from decoder: any Decoder) throws {
    switch try VersionOnly(from: decoder).version {
    case 1: decoded = try LogRecordVersion1(from: decoder).migrated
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
      Challenge(
        nonce: nonce, time: time, policy: policy, action: "", summary: reason, reason: nil,
        command: command, secrets: secrets, names: [], folder: folder, requester: requester,
        log: nil)
    }
  }

  let event: String
  let time: Int64
  let key: String?
  let keyID: String?
  let request: Request?
  let assertion: Assertion?
  let detail: String?

  var migrated: DecodedLogRecord {
    var record = LogRecord(event: event, time: time)
    record.key = key
    record.keyID = keyID
    record.request = request?.migrated
    record.assertion = assertion
    record.detail = detail
    return DecodedLogRecord(record: record, clientData: request?.clientData)
  }
}
