import Glibc

extension SecretBytes {
  /// Reads to the end, and refuses as soon as there is more than `limit`.
  package convenience init(
    reading descriptor: Int32, named name: String, limit: Int, _ cancellation: Cancellation
  ) throws {
    self.init()
    do {
      while try cancellation.wait(for: descriptor, until: nil), try append(readingFrom: descriptor)
      {
        guard count <= limit else {
          throw KeyGateError(
            .limitExceeded, "\(name) is over the limit of \(limit >> 20) MiB.",
            hint: "Encrypt large files with age, and keep their identity here.")
        }
      }
    } catch let error as SystemError { throw Self.cannotRead(name, error) }
  }

  /// A `.env` file or a recovery key. `path` may be a pipe.
  package convenience init(contentsOf path: String, _ cancellation: Cancellation) throws {
    let file: Descriptor
    do { file = try Descriptor(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) } catch {
      throw Self.cannotRead(path, error)
    }
    defer { withExtendedLifetime(file) {} }
    try self.init(reading: file.raw, named: path, limit: VaultContents.sizeLimit, cancellation)
  }

  private static func cannotRead(_ name: String, _ error: SystemError) -> KeyGateError {
    KeyGateError(
      .invalidInput, "\(name) cannot be read: \(error.text).",
      hint: "Check the path and its permissions.")
  }
}
