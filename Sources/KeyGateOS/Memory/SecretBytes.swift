import Glibc

/// A PIN or a secret. Its memory is wiped when it is released, and the process writes no core
/// dump while one exists.
// Unchecked because it is filled by the thread that makes it, and never changed once shared.
public final class SecretBytes: @unchecked Sendable {
  private var storage = UnsafeMutableRawBufferPointer.allocate(byteCount: 128, alignment: 1)

  /// The length in bytes.
  public private(set) var count = 0

  /// Copies `bytes`.
  public init(_ bytes: some Collection<UInt8>) {
    CoreDumps.suspend()
    append(bytes)
  }

  /// Copies the UTF-8 form of `text`.
  public convenience init(_ text: String) { self.init(text.utf8) }

  package convenience init() { self.init([]) }

  deinit {
    release()
    CoreDumps.resume()
  }

  /// Lends the bytes to `body`, which must not keep the pointer.
  public func withUnsafeBytes<Result>(
    _ body: (UnsafeRawBufferPointer) throws -> Result
  ) rethrows -> Result {
    defer { withExtendedLifetime(self) {} }
    return try body(UnsafeRawBufferPointer(rebasing: storage[..<count]))
  }

  /// The bytes read as UTF-8. A `String` cannot be wiped, so prefer ``withUnsafeBytes(_:)``.
  public var unprotectedText: String { withUnsafeBytes { String(decoding: $0, as: UTF8.self) } }

  package var last: UInt8? { count > 0 ? storage[count - 1] : nil }

  package func contains(_ byte: UInt8) -> Bool { withUnsafeBytes { $0.contains(byte) } }

  package func matches(_ other: SecretBytes) -> Bool {
    count == other.count && memcmp(storage.baseAddress!, other.storage.baseAddress!, count) == 0
  }

  package func append(_ bytes: some Collection<UInt8>) {
    reserve(bytes.count)
    UnsafeMutableRawBufferPointer(rebasing: storage[count...]).copyBytes(from: bytes)
    count += bytes.count
  }

  /// Many times faster than the generic form, which other modules cannot specialise.
  package func append(_ bytes: UnsafeRawBufferPointer) {
    reserve(bytes.count)
    UnsafeMutableRawBufferPointer(rebasing: storage[count...]).copyMemory(from: bytes)
    count += bytes.count
  }

  package func append(_ other: SecretBytes) { other.withUnsafeBytes { append($0) } }

  /// Appends what one `read` returns, and says whether there was anything.
  package func append(readingFrom descriptor: Int32) throws(SystemError) -> Bool {
    reserve(4096)
    let added = try systemCall {
      read(descriptor, storage.baseAddress! + count, storage.count - count)
    }
    count += added
    return added > 0
  }

  package func removeLineEnding() {
    for ending in "\n\r".utf8 where last == ending { count -= 1 }
  }

  package func withCString<Result>(_ body: (UnsafePointer<CChar>) -> Result) -> Result {
    let terminated = SecretBytes()
    terminated.append(self)
    terminated.append([0])
    return terminated.withUnsafeBytes { body($0.baseAddress!.assumingMemoryBound(to: CChar.self)) }
  }

  /// Wipes the bytes and keeps the room.
  package func removeAll() {
    explicit_bzero(storage.baseAddress!, count)
    count = 0
  }

  /// A copy of part of the bytes.
  package subscript(range: Range<Int>) -> SecretBytes { withUnsafeBytes { SecretBytes($0[range]) } }

  /// Makes room for `extra` more bytes. Growing step by step would hold them twice for a moment.
  package func reserve(_ extra: Int) {
    guard count + extra > storage.count else { return }
    let larger = UnsafeMutableRawBufferPointer.allocate(
      byteCount: max(storage.count * 2, count + extra), alignment: 1)
    larger.copyMemory(from: UnsafeRawBufferPointer(rebasing: storage[..<count]))
    release()
    storage = larger
  }

  private func release() {
    explicit_bzero(storage.baseAddress!, count)
    storage.deallocate()
  }
}
