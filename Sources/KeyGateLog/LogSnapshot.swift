import Glibc
import KeyGateOS
import KeyGateProof

/// One file of the log as it stood when reading began. Entries and rotations that come during a
/// long read would otherwise look like gaps.
struct LogSnapshot: Sendable {
  let path: String
  let isOlder: Bool
  let size: Int
  let inode: ino_t
  private let descriptor: Descriptor

  /// Nil if there is no such file.
  init?(_ file: PrivateFile, isOlder: Bool) throws {
    guard let descriptor = try file.open() else { return nil }
    path = file.path
    let status = try descriptor.status()
    size = status.st_size
    inode = status.st_ino
    self.isOlder = isOlder
    self.descriptor = descriptor
  }

  func read() throws -> ArraySlice<UInt8> {
    lseek(descriptor.raw, 0, SEEK_SET)
    do { return try descriptor.readAll(limit: LogFile.readLimit).prefix(size) } catch {
      throw FileError.unreadable(path, error.text)
    }
  }
}

extension LogFile {
  /// The older file and then the newer, as they stand now. It takes no lock.
  func snapshots() throws -> [LogSnapshot] {
    // In this order, a rotation in between gives one file twice, and never a gap.
    var newer = try LogSnapshot(newer, isOlder: false)
    let older = try LogSnapshot(older, isOlder: true)
    if newer?.inode == older?.inode { newer = nil }
    return [older, newer].compactMap { $0 }
  }
}
