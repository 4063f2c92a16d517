import Glibc
import KeyGateOS
import KeyGateProof

extension SecretBytes {
  /// Reads to the end, and refuses as soon as there is more than `limit`. With no `timeout` it
  /// waits for as long as the writer takes, since that may be asking a person something itself.
  package convenience init(
    reading descriptor: Int32, named name: String, limit: Int, timeout: Duration?,
    _ cancellation: Cancellation? = nil
  ) throws {
    self.init()
    let deadline = timeout.map { ContinuousClock.now + $0 }
    do {
      while true {
        let watched = [descriptor, cancellation?.descriptor.raw ?? -1]
        let ready = waitForInput(on: watched, for: deadline.map { $0 - .now })
        try cancellation?.check()
        guard !ready.isEmpty, deadline.map({ .now < $0 }) ?? true else {
          throw KeyGateError(
            .cancelled, "\(name) did not end within the timeout, so nothing was changed.",
            hint: "Check the command that feeds it, or allow longer with --timeout.")
        }
        guard try append(readingFrom: descriptor) else { return }
        guard count <= limit else {
          throw KeyGateError(
            .limitExceeded, "\(name) is over the limit of \(limit >> 20) MiB.",
            hint: "Encrypt large files with age, and keep their identity here.")
        }
      }
    } catch let error as SystemError { throw Self.cannotRead(name, error) }
  }

  /// A `.env` file or a recovery key. `path` may be a pipe.
  package convenience init(
    contentsOf path: String, timeout: Duration?, _ cancellation: Cancellation? = nil
  ) throws {
    let file: Descriptor
    do {
      // A socket cannot be opened again by its name.
      file = try Descriptor(
        path == "/dev/stdin"
          ? fcntl(0, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK))
    } catch { throw Self.cannotRead(path, error) }
    defer { withExtendedLifetime(file) {} }
    try self.init(
      reading: file.raw, named: path, limit: VaultContents.sizeLimit, timeout: timeout, cancellation
    )
  }

  private static func cannotRead(_ name: String, _ error: SystemError) -> KeyGateError {
    KeyGateError(
      .invalidInput, "\(name) cannot be read: \(error.text).",
      hint: "Check the path and its permissions.")
  }
}
