extension StringProtocol {
  package var trimmed: String {
    guard let last = lastIndex(where: { !$0.isWhitespace }) else { return "" }
    return String(self[...last].drop(while: \.isWhitespace))
  }

  /// Someone else's text, fit to stand inside a message.
  package var quoted: String { "\"\(String(self).shortened(to: 80).escaped)\"" }

  /// The candidate that this is most likely a slip for, if any is close.
  package func closest(among candidates: [String]) -> String? {
    let typed = Array(lowercased().utf8.prefix(64))
    let scored = candidates.map { candidate in
      let wanted = Array(candidate.lowercased().utf8)
      let isPrefix = typed.count > 2 && wanted.starts(with: typed)
      return (candidate, distance: isPrefix ? 1 : editDistance(typed, wanted))
    }
    return scored.filter { $0.distance <= Swift.min(2, typed.count / 2) }
      .min { $0.distance < $1.distance }?.0
  }
}

/// `1 attempt`, `2 attempts`.
package func counted(_ count: Int, _ noun: String, plural: String? = nil) -> String {
  "\(count) \(count == 1 ? noun : plural ?? noun + "s")"
}

/// The lines of a text file, however it was saved: a byte-order mark and CR are dropped.
package func textLines(of bytes: [UInt8]) -> [Substring] {
  String(
    decoding: bytes.starts(with: byteOrderMark) ? bytes.dropFirst(3) : bytes[...], as: UTF8.self
  )
  .split(omittingEmptySubsequences: false) { $0 == "\n" || $0 == "\r\n" || $0 == "\r" }
}

package let byteOrderMark: [UInt8] = [0xef, 0xbb, 0xbf]

/// Insertions, deletions, substitutions and swaps of neighbours.
private func editDistance(_ first: [UInt8], _ second: [UInt8]) -> Int {
  var rows = [Array(0...second.count)]
  for (row, letter) in first.enumerated() {
    var next = [row + 1]
    for (column, other) in second.enumerated() {
      var cost = min(
        rows[row][column] + (letter == other ? 0 : 1), rows[row][column + 1] + 1, next[column] + 1)
      if row > 0, column > 0, letter == second[column - 1], other == first[row - 1] {
        cost = min(cost, rows[row - 1][column - 1] + 1)
      }
      next.append(cost)
    }
    rows.append(next)
  }
  return rows[first.count][second.count]
}
