import Glibc

extension Descriptor {
  /// The words of the file's `#!` line, as much of it as Linux reads. None unless it is a script.
  package var interpreterLine: [[UInt8]] {
    var head = [UInt8](repeating: 0, count: 256)
    guard pread(raw, &head, head.count, 0) > 2, head.starts(with: "#!".utf8) else { return [] }
    let line = head.dropFirst(2).prefix { $0 != 0x0a && $0 != 0 }
    return line.split(whereSeparator: " \t".utf8.contains).map(Array.init)
  }
}
