import Glibc

/// What ends a wait on something other than a person: a lock, a helper program or a pipe.
package struct WaitLimit: Sendable {
  package let timeout: Duration
  /// Nil where signals have their usual effect.
  package let cancellation: Cancellation?

  package init(timeout: Duration, cancellation: Cancellation? = nil) {
    self.timeout = timeout
    self.cancellation = cancellation
  }

  /// Tries `attempt` until it succeeds, and says whether it did in time.
  ///
  /// Cancellation takes effect after a moment, because a cancelled request still has to record
  /// its outcome.
  package func retry(_ attempt: () throws -> Bool) throws -> Bool {
    let start = ContinuousClock.now
    var pause: UInt32 = 100
    while try !attempt() {
      let waited = ContinuousClock.now - start
      if waited > .milliseconds(150) { try cancellation?.check() }
      if waited >= timeout { return false }
      usleep(pause)
      pause = min(pause + pause / 2, 10_000)
    }
    return true
  }

  /// Takes the exclusive `flock` on the file or folder at `path`.
  package func lock(_ descriptor: Descriptor, at path: String) throws {
    guard try retry({ try descriptor.tryLock() }) else {
      throw FileError.stillLocked(path, after: timeout)
    }
  }
}
