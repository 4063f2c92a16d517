import CLinux
import Glibc
import KeyGateOS

/// The same for a descriptor that another program may have made non-blocking.
package func writeAll(_ bytes: UnsafeRawBufferPointer, waitingFor descriptor: Int32)
  throws(SystemError)
{
  var rest = bytes
  while !rest.isEmpty {
    let count = write(descriptor, rest.baseAddress, rest.count)
    guard count >= 0 || errno == EAGAIN || errno == EINTR else { throw SystemError() }
    var room = pollfd(fd: descriptor, events: Int16(POLLOUT), revents: 0)
    if count < 0 { poll(&room, 1, -1) }
    rest = UnsafeRawBufferPointer(rebasing: rest[max(count, 0)...])
  }
}

/// It is equal for two descriptors that lead to one file, pipe or terminal.
package func fileIdentity(of descriptor: Int32) -> [UInt] {
  var status = stat()
  fstat(descriptor, &status)
  return [status.st_dev, status.st_ino]
}

extension WaitLimit {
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

extension Descriptor {
  /// A file that is in no file system.
  package static func inMemory(named name: String) throws(SystemError) -> Descriptor {
    let closeOnExec: UInt32 = 1
    return try Descriptor(memfd_create(name, closeOnExec))
  }
}
