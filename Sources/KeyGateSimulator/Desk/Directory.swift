import FoundationEssentials
import Glibc

/// A directory to fill with files and links. Missing parents are made on the way.
package struct Directory: Sendable {
  package let path: String

  init(path: String) { self.path = path }

  /// Makes a new directory that only its owner can enter.
  package init(temporary prefix: String) throws(SimulatorError) {
    let parent = getenv("TMPDIR").map { String(cString: $0) }.flatMap { $0.first == "/" ? $0 : nil }
    var template = Array("\(parent ?? "/tmp")/\(prefix).XXXXXX".utf8CString)
    guard
      let made = template.withUnsafeMutableBufferPointer({
        mkdtemp($0.baseAddress!).map { String(cString: $0) }
      })
    else { throw SimulatorError(cannot: "make a directory in \(parent ?? "/tmp")") }
    path = made
  }

  package func remove() { try? FileManager.default.removeItem(atPath: path) }

  func remove(_ name: String) { Directory(path: "\(path)/\(name)").remove() }

  func make(_ name: some StringProtocol) {
    var current = path
    for part in name.split(separator: "/") {
      current += "/\(part)"
      if mkdir(current, 0o755) == 0 { chmod(current, 0o755) }
    }
  }

  func write(_ name: String, _ contents: some Sequence<UInt8>) throws(SimulatorError) {
    let path = prepare(name)
    let contents = Bytes(contents)
    let file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0o644)
    defer { if file >= 0 { close(file) } }
    guard file >= 0, fchmod(file, 0o644) == 0,
      Glibc.write(file, contents, contents.count) == contents.count
    else { throw SimulatorError(cannot: "write \(path)") }
  }

  func link(_ name: String, to target: String) throws(SimulatorError) {
    let path = prepare(name)
    unlink(path)
    guard symlink(target, path) == 0 else { throw SimulatorError(cannot: "make \(path)") }
  }

  private func prepare(_ name: String) -> String {
    if let slash = name.lastIndex(of: "/") { make(name[..<slash]) }
    return "\(path)/\(name)"
  }
}
