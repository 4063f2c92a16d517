import FoundationEssentials
import Glibc

/// The test's own set-up went wrong, which says nothing about the product.
struct RigError: Error, CustomStringConvertible {
  let description: String

  init(_ description: String) { self.description = description }
}

/// Nil if there is no such file.
func contents(ofFile path: String) -> Data? { try? Data(contentsOf: URL(filePath: path)) }

func names(inFolder path: String) -> [String] {
  ((try? FileManager.default.contentsOfDirectory(atPath: path)) ?? []).sorted()
}

/// Prints at once, even into a pipe.
func say(_ line: String) {
  print(line)
  fflush(nil)
}

func complain(_ line: String) { _ = write(STDERR_FILENO, line + "\n", line.utf8.count + 1) }

/// Whether `condition` comes to hold in time. It counts short sleeps and not the clock, so a busy
/// machine stretches the limit.
func holds(withinSeconds seconds: Int, _ condition: () throws -> Bool) rethrows -> Bool {
  for _ in 0..<seconds * 1000 {
    if try condition() { return true }
    usleep(1000)
  }
  return try condition()
}

extension String {
  /// Like `contains`, which is too slow in a debug build for every step's output.
  func has(_ part: String) -> Bool { withCString { strstr($0, part) != nil } }

  var lines: [String] { pieces(between: 0x0a) }
  var words: [String] { pieces(between: 0x20) }
  var shellQuoted: String { "'" + replacing("'", with: #"'\''"#) + "'" }

  private func pieces(between separator: UInt8) -> [String] {
    Array(utf8).split(separator: separator).map { String(decoding: $0, as: UTF8.self) }
  }
}
