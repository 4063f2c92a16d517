import Glibc
import KeyGateOS

/// A file of entries, and the older file that it becomes when it is full. Each entry holds the
/// hash of the one before it. A writer holds the folder's lock.
package struct LogFile: Sendable {
  /// The last entry.
  package struct Head {
    /// Empty if there is none, or none that can be read: a damaged log must not shut its owner out.
    var hash = ""
    var isInOlderFile = false
  }

  /// Past this the file becomes the older file, and the older file is dropped.
  package static let rotationSize = 4 << 20
  package static let readLimit = 4 * rotationSize
  /// The last entry nearly always lies within this many bytes of the end.
  private static let tailSize = 8192

  package let newer: PrivateFile

  package var older: PrivateFile { PrivateFile(folder: newer.folder, name: newer.name + ".1") }

  /// The bytes in the newer file. It throws unless that file can be written.
  package func size() throws -> Int { try openForAppending().status().st_size }

  package func head() throws -> Head {
    if let hash = try Self.lastHash(in: newer) { return Head(hash: hash) }
    guard let hash = try Self.lastHash(in: older) else { return Head() }
    return Head(hash: hash, isInOlderFile: true)
  }

  package func append(_ record: LogRecord) throws {
    var head = try head()
    if try size() >= Self.rotationSize {
      try newer.move(to: older.name)
      head.isInOlderFile = true
    }
    var record = record
    record.previous = head.hash
    if head.isInOlderFile { record.startsFile = true }
    // The first newline ends whatever a crash left torn.
    let line = "\n\(String(decoding: try record.json(), as: UTF8.self))\n"
    let file = try openForAppending()
    do {
      try writeAll(line, to: file.raw)
      try systemCall { fdatasync(file.raw) }
    } catch { throw FileError.writing(newer.path, error) }
  }

  private func openForAppending() throws -> Descriptor {
    try newer.openForWriting(O_WRONLY | O_APPEND)
  }

  private static func lastHash(in file: PrivateFile) throws -> String? {
    guard let descriptor = try? file.open(), let size = try? descriptor.status().st_size else {
      return nil
    }
    for length in [tailSize, readLimit] {
      let start = max(size - length, 0)
      lseek(descriptor.raw, start, SEEK_SET)
      guard let tail = try? descriptor.readAll(limit: length) else { return nil }
      let links = lastLinks(among: tail[...], startsWithWholeLine: start == 0)
      guard start == 0 || links.first?.namesPrevious == true else { continue }
      return links.isEmpty ? nil : try links.reduce("") { try $1.hash(after: $0) }
    }
    return nil
  }

  /// The last entry that names the one before it, and the entries of version 1 that follow.
  private static func lastLinks(among lines: ArraySlice<UInt8>, startsWithWholeLine: Bool)
    -> [ChainLink]
  {
    var lastFirst: [ChainLink] = []
    var rest = lines
    while !rest.isEmpty, lastFirst.last?.namesPrevious != true {
      let newline = rest.lastIndex(of: 0x0a)
      guard newline != nil || startsWithWholeLine else { break }
      let line = newline.map { rest[($0 + 1)...] } ?? rest
      rest = rest.dropLast(line.count + 1)
      if let link = ChainLink(ChainLink.trimmed(line)) { lastFirst.append(link) }
    }
    return lastFirst.reversed()
  }
}
