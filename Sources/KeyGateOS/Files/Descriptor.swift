import CLinux
import Glibc

/// A failed system call's `errno`.
package struct SystemError: Error, Equatable {
  package let code: Int32
  package init(_ code: Int32 = errno) { self.code = code }
  package var text: String { String(cString: strerror(code)) }
}

/// Runs a system call, again if a signal interrupts it, and throws `errno` if it fails.
@discardableResult
package func systemCall<Result: SignedInteger>(_ call: () -> Result) throws(SystemError) -> Result {
  while true {
    let result = call()
    if result != -1 { return result }
    if errno != EINTR { throw SystemError() }
  }
}

/// The one owner of a file descriptor, which closes with it.
package final class Descriptor: Sendable {
  package let raw: Int32

  /// Adopts the result of a call such as `open`. The caller asks for close-on-exec.
  package init(_ open: @autoclosure () -> Int32) throws(SystemError) { raw = try systemCall(open) }

  deinit { close(raw) }

  package static func pipe() throws(SystemError) -> (reader: Descriptor, writer: Descriptor) {
    var ends: [Int32] = [-1, -1]
    try systemCall { pipe2(&ends, O_CLOEXEC) }
    return (try Descriptor(ends[0]), try Descriptor(ends[1]))
  }

  package static func socketPair() throws(SystemError) -> (Descriptor, Descriptor) {
    var ends: [Int32] = [-1, -1]
    let type = Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue)
    try systemCall { socketpair(AF_UNIX, type, 0, &ends) }
    return (try Descriptor(ends[0]), try Descriptor(ends[1]))
  }

  /// A pipe that holds more than usual, so that much output takes fewer switches between programs.
  package static func widePipe() throws(SystemError) -> (reader: Descriptor, writer: Descriptor) {
    let ends = try pipe()
    let setPipeSize: Int32 = 1031
    _ = fcntl(ends.reader.raw, setPipeSize, 256 << 10)
    return ends
  }

  package func status() throws(SystemError) -> stat {
    var status = stat()
    try systemCall { fstat(raw, &status) }
    return status
  }

  /// Takes the exclusive `flock`, unless someone else has it.
  package func tryLock() throws(SystemError) -> Bool {
    do { try systemCall { flock(raw, LOCK_EX | LOCK_NB) } } catch {
      guard error.code == EWOULDBLOCK else { throw error }
      return false
    }
    return true
  }

  /// Everything up to the end of the file. More than `limit` bytes is `EFBIG`.
  package func readAll(limit: Int) throws(SystemError) -> [UInt8] {
    var bytes: [UInt8] = []
    var chunk = [UInt8](repeating: 0, count: min(limit + 1, 16384))
    while true {
      let count = try systemCall { read(raw, &chunk, chunk.count) }
      if count == 0 { return bytes }
      guard bytes.count + count <= limit else { throw SystemError(EFBIG) }
      bytes += chunk[..<count]
    }
  }
}

package func writeAll(_ bytes: UnsafeRawBufferPointer, to descriptor: Int32) throws(SystemError) {
  var rest = bytes
  while !rest.isEmpty {
    let count = try systemCall { write(descriptor, rest.baseAddress, rest.count) }
    rest = UnsafeRawBufferPointer(rebasing: rest[count...])
  }
}

package func writeAll(_ text: String, to descriptor: Int32) throws {
  try Array(text.utf8).withUnsafeBytes { try writeAll($0, to: descriptor) }
}

/// A small file of the kernel's or the system's, or nil if it cannot be read.
package func contentsOfSmallFile(_ path: String) -> [UInt8]? {
  try? Descriptor(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)).readAll(limit: 65536)
}

/// The names in a folder, sorted. A folder that cannot be listed has none.
package func namesInFolder(_ path: String) -> [String] {
  guard let folder = opendir(path) else { return [] }
  defer { closedir(folder) }
  var names: [String] = []
  while let entry = readdir(folder) {
    let start = UnsafeRawPointer(entry) + MemoryLayout<dirent>.offset(of: \.d_name)!
    names.append(String(cString: start.assumingMemoryBound(to: CChar.self)))
  }
  return names.filter { $0 != "." && $0 != ".." }.sorted()
}

/// Waits until a descriptor can be read or has hung up, and returns those that can or have.
@discardableResult
package func waitForInput(on descriptors: [Int32], for limit: Duration?) -> [Int32] {
  let deadline = limit.map { ContinuousClock.now + $0 }
  var polls = descriptors.map { pollfd(fd: $0, events: Int16(POLLIN), revents: 0) }
  _ = try? systemCall {
    let seconds = deadline.map { min(max(($0 - .now).seconds, 0), 86400) }
    return poll(&polls, nfds_t(polls.count), seconds.map { Int32(($0 * 1000).rounded(.up)) } ?? -1)
  }
  return polls.filter { $0.revents != 0 }.map(\.fd)
}

/// Differs once the file has been changed or replaced.
package func fileStamp(from status: stat) -> [Int] {
  [
    Int(truncatingIfNeeded: status.st_ino), status.st_size, status.st_ctim.tv_sec,
    status.st_ctim.tv_nsec,
  ]
}
