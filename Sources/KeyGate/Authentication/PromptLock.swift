import Glibc

/// One prompt at a time per user, so that a touch is never ambiguous. The kernel releases the
/// lock however its holder ends.
final class PromptLock {
  private let file: Descriptor

  /// Throws `promptBusy`, naming the holder. `purpose` is what others are told of this one.
  init(_ location: PrivateFile, purpose: String) throws {
    file = try location.openForWriting(O_RDWR)
    // A status check holds the lock for an instant.
    for triesLeft in (0...3).reversed() where try !file.tryLock() {
      guard triesLeft > 0 else { throw Self.busy(file) }
      usleep(10_000)
    }
    // The note is a courtesy. A full disk is refused by the ledger, with the right message.
    ftruncate(file.raw, 0)
    try? writeAll(purpose.shortened(to: 200), to: file.raw)
  }

  deinit { flock(file.raw, LOCK_UN) }

  /// The error that a request would meet now, if any.
  static func obstacle(at location: PrivateFile) throws -> KeyGateError? {
    guard let file = try location.open() else { return nil }
    return try file.tryLock() ? nil : busy(file)
  }

  private static func busy(_ file: Descriptor) -> KeyGateError {
    let note = String(decoding: (try? file.readAll(limit: 1024)) ?? [], as: UTF8.self)
    return .promptBusy(note.isEmpty ? "another KeyGate command" : note)
  }
}
