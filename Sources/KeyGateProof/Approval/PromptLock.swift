import Glibc
import KeyGateOS

/// One prompt at a time per user, so that a touch is never ambiguous. The kernel releases the
/// lock however its holder ends.
package final class PromptLock {
  /// What the holder wrote in the file: its purpose, then perhaps its process id and start time.
  private struct Note {
    let fields: [String]

    init(of file: Descriptor) {
      lseek(file.raw, 0, SEEK_SET)
      let bytes = (try? file.readAll(limit: 2048)) ?? []
      fields = bytes.split(separator: 0).map { String(decoding: $0, as: UTF8.self) }
    }

    var obstacle: KeyGateError { .promptBusy(fields.first ?? "another KeyGate command") }

    /// The holder, if it is stopped and has said that it may be woken.
    var stoppedHolder: pid_t? {
      guard fields.count == 3, let process = pid_t(fields[1]),
        let status = ProcessStatus(of: process), String(status.startTime) == fields[2]
      else { return nil }
      return status.isStopped ? process : nil
    }
  }

  private let file: Descriptor

  /// Throws `promptBusy`, naming the holder.
  package init(_ location: PrivateFile) throws {
    let file = try location.openForWriting(O_RDWR)
    // A status check holds the lock for an instant.
    var isTaken = try WaitLimit(timeout: .milliseconds(30)).retry { try file.tryLock() }
    if !isTaken, let holder = Note(of: file).stoppedHolder {
      // SIGSTOP gave it no chance to cancel. This does, and then it stops again.
      kill(holder, SIGCONT)
      kill(holder, SIGTSTP)
      isTaken = try WaitLimit(timeout: .seconds(1)).retry { try file.tryLock() }
    }
    guard isTaken else { throw Note(of: file).obstacle }
    self.file = file
  }

  /// Says what others are to be told of this holder.
  package func describe(purpose: String, yieldsWhenStopped: Bool = false) {
    var fields = [purpose.shortened(to: 200)]
    if yieldsWhenStopped, let status = ProcessStatus(of: getpid()) {
      fields += [String(getpid()), String(status.startTime)]
    }
    // The note is a courtesy. A full disk is refused by the ledger, with the right message.
    let note = fields.joined(separator: "\0")
    lseek(file.raw, 0, SEEK_SET)
    try? writeAll(note, to: file.raw)
    ftruncate(file.raw, note.utf8.count)
  }

  deinit { flock(file.raw, LOCK_UN) }

  /// The error that a request would meet now, if any.
  package static func obstacle(at location: PrivateFile) throws -> KeyGateError? {
    guard let file = try location.open() else { return nil }
    return try file.tryLock() ? nil : Note(of: file).obstacle
  }
}
