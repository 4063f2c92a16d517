import FoundationEssentials
import Glibc
import KeyGateFIDO
import KeyGateModel
import KeyGateOS

/// A file of entries, and the older file that it becomes when it is full. Each entry holds the
/// hash of the one before it. A writer holds the folder's lock.
struct LogFile: Sendable {
  /// Past this the file becomes the older file, and the older file is dropped.
  static let rotationSize = 4 << 20
  static let readLimit = 4 * rotationSize
  /// Decoding takes many times a line's size, and no entry comes near this.
  static let lineLimit = 3 << 20
  /// The last entry nearly always lies within this many bytes of the end.
  private static let tailSize = 8192

  let newer: PrivateFile

  var older: PrivateFile { PrivateFile(folder: newer.folder, name: newer.name + ".1") }

  /// The bytes in the newer file. It throws unless that file can be written.
  func size() throws -> Int { try openForAppending().status().st_size }

  /// The hash of the last entry. It is empty if there is none, or none that can be read: a log
  /// that is damaged must not shut its owner out.
  func head() throws -> String {
    guard let line = Self.lastEntry(in: newer) ?? Self.lastEntry(in: older) else { return "" }
    return try sha256(line)
  }

  func append(_ record: LogRecord) throws {
    var record = record
    record.previous = try head()
    if try size() >= Self.rotationSize { try newer.move(to: older.name) }
    let file = try openForAppending()
    if record.previous != "", Self.lastEntry(in: newer) == nil { record.startsFile = true }
    // The first newline ends whatever a crash left torn.
    let line = "\n\(String(decoding: try record.json(), as: UTF8.self))\n"
    do {
      try writeAll(line, to: file.raw)
      try systemCall { fdatasync(file.raw) }
    } catch { throw FileError.writing(newer.path, error) }
  }

  /// The older file and then the newer, as they stand now.
  func snapshots() throws -> [LogSnapshot] {
    try [LogSnapshot(older, isOlder: true), LogSnapshot(newer, isOlder: false)].compactMap { $0 }
  }

  /// A line without what editors add around it, which the chain does not cover.
  static func trimmed(_ line: ArraySlice<UInt8>) -> ArraySlice<UInt8> {
    var text = line.starts(with: byteOrderMark) ? line.dropFirst(byteOrderMark.count) : line
    while let last = text.last, last == 0x0d || last == 0x20 || last == 0x09 { text.removeLast() }
    return text
  }

  /// A quick test that spares most junk the decoder.
  static func mayBeEntry(_ text: ArraySlice<UInt8>) -> Bool {
    text.count >= #"{"version":1}"#.utf8.count && text.last == UInt8(ascii: "}")
  }

  private func openForAppending() throws -> Descriptor {
    try newer.openForWriting(O_WRONLY | O_APPEND)
  }

  private static func lastEntry(in file: PrivateFile) -> Data? {
    guard let descriptor = try? file.open(), let size = try? descriptor.status().st_size else {
      return nil
    }
    for length in [tailSize, readLimit] {
      let start = max(size - length, 0)
      lseek(descriptor.raw, start, SEEK_SET)
      guard let tail = try? descriptor.readAll(limit: length) else { return nil }
      if let entry = lastEntry(among: tail[...], startsWithWholeLine: start == 0) { return entry }
      if start == 0 { break }
    }
    return nil
  }

  /// A torn line is no part of the chain.
  private static func lastEntry(among lines: ArraySlice<UInt8>, startsWithWholeLine: Bool) -> Data?
  {
    var rest = lines
    while !rest.isEmpty {
      let newline = rest.lastIndex(of: 0x0a)
      guard newline != nil || startsWithWholeLine else { return nil }
      let text = trimmed(rest[(newline.map { $0 + 1 } ?? rest.startIndex)...])
      rest = rest[..<(newline ?? rest.startIndex)]
      guard mayBeEntry(text), text.count <= lineLimit else { continue }
      if Migrations.version(of: Data(text)) != nil { return Data(text) }
    }
    return nil
  }
}
