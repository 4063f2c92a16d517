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

  /// Writes `text`, or gives up if the reader takes none of it in time.
  package func write(_ text: String, to descriptor: Int32) throws {
    try Array(text.utf8).withUnsafeBytes { try write($0, to: descriptor) }
  }

  package func write(_ bytes: UnsafeRawBufferPointer, to descriptor: Int32) throws {
    var rest = bytes[...]
    var output = pollfd(fd: descriptor, events: Int16(POLLOUT), revents: 0)
    while !rest.isEmpty {
      guard try retry({ poll(&output, 1, 0) > 0 }) else { throw SystemError(ETIMEDOUT) }
      // A pipe that has any room takes this much without blocking.
      let count = rest.prefix(Int(PIPE_BUF)).withUnsafeBytes {
        Glibc.write(descriptor, $0.baseAddress, $0.count)
      }
      guard count >= 0 || errno == EAGAIN || errno == EINTR else { throw SystemError() }
      rest = rest.dropFirst(max(count, 0))
    }
  }
}
