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

/// An environment variable's bytes, which need not be text.
package func environmentBytes(_ name: String) -> [UInt8]? {
  getenv(name).map { [UInt8](cString: $0) }
}

extension [UInt8] {
  package init(cString start: UnsafePointer<CChar>) {
    self.init(UnsafeRawBufferPointer(start: start, count: strlen(start)))
  }

  package var cString: [CChar] { map { CChar(truncatingIfNeeded: $0) } + [0] }
}
