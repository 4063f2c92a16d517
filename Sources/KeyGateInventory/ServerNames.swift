import KeyGateLog
import KeyGateProof

/// The names of the servers that have asked a key. Only the log's entries hold them.
package enum ServerNames {
  private static let start = "Approve a request from "
  private static let end = ", which claims "

  /// How the summary of a server's request begins.
  package static func summary(from host: String) -> String { start + host + end }

  /// By the id of the credential that signed. A log that cannot be read gives fewer.
  static func byKey(in log: AuditLog) -> [String: Set<String>] {
    var names: [String: Set<String>] = [:]
    func note(_ line: LogLine) {
      guard let id = line.entry?.record.keyID, let request = line.entry?.record.request,
        request.action == Action.Kind.remote.rawValue,
        let host = request.summary.trimmingPrefix(start).split(separator: end).first
      else { return }
      names[id, default: []].insert(String(host).escaped)
    }
    var reader = try? LogReader(log, verifyingWith: nil)
    while (try? reader?.next(note)) == true {}
    return names
  }
}
