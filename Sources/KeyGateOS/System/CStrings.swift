import Glibc

/// Copies a list of C strings that ends in NULL, such as `environ`.
package func byteStrings(in list: UnsafePointer<UnsafeMutablePointer<CChar>?>?) -> [[UInt8]] {
  var strings: [[UInt8]] = []
  while let start = list?[strings.count] { strings.append([UInt8](cString: start)) }
  return strings
}

/// Lends `strings` as a list of C strings that ends in NULL.
package func withCStrings<Result>(
  _ strings: [[UInt8]], _ body: ([UnsafeMutablePointer<CChar>?]) throws -> Result
) rethrows -> Result {
  let list = strings.map { strdup($0.cString) }
  defer { for start in list { free(start) } }
  return try body(list + [nil])
}

/// The same for strings that must be wiped afterwards.
package func withCStrings<Result>(
  secret strings: [SecretBytes], _ body: ([UnsafeMutablePointer<CChar>?]) throws -> Result
) rethrows -> Result {
  let joined = SecretBytes()
  var offsets: [Int] = []
  for string in strings {
    offsets.append(joined.count)
    joined.append(string)
    joined.append([0])
  }
  return try joined.withUnsafeBytes { bytes in
    let start = UnsafeMutablePointer(
      mutating: bytes.baseAddress!.assumingMemoryBound(to: CChar.self))
    return try body(offsets.map { start + $0 } + [nil])
  }
}

extension [UInt8] {
  package init(cString start: UnsafePointer<CChar>) {
    self.init(UnsafeRawBufferPointer(start: start, count: strlen(start)))
  }

  package var cString: [CChar] { map { CChar(truncatingIfNeeded: $0) } + [0] }
}

extension SecretBytes {
  /// Why Linux would not take this `NAME=value` in an environment, if it would not.
  package var flawAsVariable: String? {
    if contains(0) { return "holds a zero byte" }
    return count >= 128 << 10 ? "is over 128 KiB" : nil
  }
}

extension [UInt8] {
  /// Of a path: what comes before its last slash.
  package var folder: [UInt8] { Array(self[..<(lastIndex(of: UInt8(ascii: "/")) ?? 0)]) }
}
