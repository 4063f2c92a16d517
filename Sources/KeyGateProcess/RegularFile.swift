import Glibc
import KeyGateOS

/// The contents of a file of at most `limit` bytes. Nil for anything else, and a pipe or a device is
/// not even opened.
package func regularFile(at path: String, limit: Int) -> [UInt8]? {
  var status = stat()
  guard stat(path, &status) == 0, status.st_mode & S_IFMT == S_IFREG, status.st_size <= limit else {
    return nil
  }
  return try? Descriptor(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY))
    .readAll(limit: limit)
}
