import Glibc
import KeyGateModel
import KeyGateOS

extension Gate {
  /// Past this the log becomes the older log, and the older log is dropped.
  static let logRotationSize = 4 << 20
  /// Past this, refusals go to a file of their own. They take no key, so a stream of them must not
  /// rotate approvals away.
  private static let sharedLogSize = 1 << 20

  /// An approval that cannot be logged is refused.
  package func log(_ proof: Proof) throws {
    try append(
      LogEntry(
        event: .approved, time: proof.challenge.time, key: proof.key.name, keyID: proof.key.id,
        request: proof.challenge, assertion: proof.assertion))
  }

  package func log(
    _ event: LogEntry.Event, key: String? = nil, request: Request? = nil, detail: String? = nil
  ) throws {
    let now = now()
    try append(
      LogEntry(
        event: event, time: Int64(now.wall), key: key,
        request: request.map { Challenge($0, at: now) }, detail: detail))
  }

  /// Best effort: the request has failed already, and its own error says more.
  package func logRefusal(of request: Request, _ error: KeyGateError) {
    // After a full wait for the folder's lock, a second would outlast the timeout.
    guard error.code != .storeUnwritable else { return }
    try? log(.refused, request: request, detail: error.code.rawValue)
    if let attempts = error.attemptsAfterCharge, attempts.isLockedOut {
      try? log(.lockout, detail: "for \(attempts.lockout.clockText)")
    }
  }

  private func append(_ entry: LogEntry) throws {
    // The first newline ends whatever a crash left torn, with no need to read the log.
    let line = "\n\(String(decoding: try entry.json(), as: UTF8.self))\n"
    var log = locations.log
    try locations.log.folder.locked(within: waitLimit) {
      var file = try log.openForWriting(O_WRONLY | O_APPEND)
      if [.refused, .lockout].contains(entry.event), try file.status().st_size >= Self.sharedLogSize
      {
        log = locations.refusals
        file = try log.openForWriting(O_WRONLY | O_APPEND)
      }
      if try file.status().st_size >= Self.logRotationSize {
        try log.move(to: log.older.name)
        file = try log.openForWriting(O_WRONLY | O_APPEND)
      }
      do {
        try writeAll(line, to: file.raw)
        try systemCall { fdatasync(file.raw) }
      } catch { throw FileError.writing(log.path, error) }
    }
  }
}

extension PrivateFile {
  /// Where a log goes when it is rotated.
  var older: PrivateFile { PrivateFile(folder: folder, name: name + ".1") }
}
