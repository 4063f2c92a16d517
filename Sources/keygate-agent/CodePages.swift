import Glibc
import KeyGateOS

/// Unmaps the pages of code that came from files. Linux maps each again when it is next run.
func releaseCodePages() {
  // A line is the range, the permissions, the offset, the device, the inode and the path.
  for line in textLines(of: contentsOfSmallFile("/proc/self/maps") ?? []) {
    let fields = line.split(separator: " ")
    guard fields.count > 5, fields[1] == "r-xp", fields[5].hasPrefix("/") else { continue }
    let ends = fields[0].split(separator: "-").compactMap { UInt($0, radix: 16) }
    guard ends.count == 2 else { continue }
    madvise(UnsafeMutableRawPointer(bitPattern: ends[0]), Int(ends[1] - ends[0]), MADV_DONTNEED)
  }
}
