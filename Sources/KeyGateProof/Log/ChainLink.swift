import FoundationEssentials
import KeyGateOS

/// A line of the log that takes part in the chain: any JSON object with a version. The writer and
/// the reader both go by this type, so they cannot disagree about a line.
package struct ChainLink {
  /// Decoding takes many times a line's size, and no entry comes near this.
  private static let sizeLimit = 3 << 20

  package let text: Data
  package let version: Int

  /// Nil for a torn line.
  package init?(_ line: ArraySlice<UInt8>) {
    guard Self.mayBeEntry(line), line.count <= Self.sizeLimit else { return nil }
    text = Data(line)
    guard let version = formatVersion(of: text) else { return nil }
    self.version = version
  }

  /// An entry of version 1 does not name the one before it.
  package var namesPrevious: Bool { version > 1 }

  /// What the next entry names this one by. It depends on every entry before it. `previous` is
  /// that hash for the entry before this one in the same file, or empty.
  package func hash(after previous: String) throws -> String {
    try sha256(namesPrevious ? text : Data(previous.utf8) + text)
  }

  /// A line without what editors add around it, which the chain does not cover.
  package static func trimmed(_ line: ArraySlice<UInt8>) -> ArraySlice<UInt8> {
    var text = line.starts(with: byteOrderMark) ? line.dropFirst(byteOrderMark.count) : line
    while let last = text.last, last == 0x0d || last == 0x20 || last == 0x09 { text.removeLast() }
    return text
  }

  /// A quick test that spares most junk the decoder.
  package static func mayBeEntry(_ text: ArraySlice<UInt8>) -> Bool {
    text.count >= #"{"version":1}"#.utf8.count && text.last == UInt8(ascii: "}")
  }
}
