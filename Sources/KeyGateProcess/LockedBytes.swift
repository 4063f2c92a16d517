import Glibc
import KeyGateOS

/// Secrets that are kept for long. Their pages stay out of swap and core dumps, and are wiped when
/// they are released.
// Unchecked because the pages are never written after `init`.
package final class LockedBytes: @unchecked Sendable {
  private let pages: UnsafeMutableRawBufferPointer
  private let ranges: [Range<Int>]

  /// Copies `parts`. It throws if the limit on locked memory leaves no room for them.
  package init(_ parts: [SecretBytes]) throws(SystemError) {
    var ranges: [Range<Int>] = []
    for part in parts {
      let start = ranges.last?.upperBound ?? 0
      ranges.append(start..<start + part.count)
    }
    let size = max(ranges.last?.upperBound ?? 0, 1)
    let start = mmap(nil, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
    guard start != MAP_FAILED else { throw SystemError() }
    self.ranges = ranges
    pages = UnsafeMutableRawBufferPointer(start: start, count: size)
    try systemCall { mlock(start, size) }
    try systemCall { madvise(start, size, MADV_DONTDUMP) }
    for (part, range) in zip(parts, ranges) {
      part.withUnsafeBytes { pages[range].copyBytes(from: $0) }
    }
  }

  deinit {
    explicit_bzero(pages.baseAddress!, pages.count)
    munmap(pages.baseAddress, pages.count)
  }

  package var partCount: Int { ranges.count }

  /// A copy of one part, for immediate use.
  package subscript(index: Int) -> SecretBytes { SecretBytes(pages[ranges[index]]) }
}
