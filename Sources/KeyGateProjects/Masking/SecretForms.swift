import KeyGateOS

/// The forms in which a secret comes out of a shell script, and that are therefore looked for.
enum SecretForms {
  private static let blanks = " \t".utf8
  private static let lineEndings = "\n\r".utf8

  /// The secret without its final line ending.
  static func whole(_ secret: SecretBytes) -> SecretBytes {
    let copy = secret[0..<secret.count]
    copy.removeLineEnding()
    return copy
  }

  /// Each line without the space at its edges, and as `echo $LINE` prints it if that differs. Among
  /// several lines, one with no letter or digit, such as `}`, is left out.
  static func lines(of secret: SecretBytes) -> [SecretBytes] {
    let lines = secret.withUnsafeBytes { bytes in
      let isText = { (byte: UInt8) in !blanks.contains(byte) }
      let lines = bytes.split(whereSeparator: lineEndings.contains).compactMap { line in
        line.firstIndex(where: isText).map { line[$0...(line.lastIndex(where: isText) ?? $0)] }
      }
      let telling = lines.filter { line in line.contains { $0.isAlphanumeric || $0 >= 0x80 } }
      return (telling.isEmpty ? lines : telling).map(SecretBytes.init)
    }
    return lines.flatMap { line in
      let echoed = echoed(line)
      return echoed.matches(line) ? [line] : [line, echoed]
    }
  }

  /// As `echo $SECRET` prints it: its words, with one space between them.
  static func echoed(_ secret: SecretBytes) -> SecretBytes {
    let text = SecretBytes()
    secret.withUnsafeBytes { bytes in
      for word in bytes.split(whereSeparator: { blanks.contains($0) || lineEndings.contains($0) }) {
        if text.count > 0 { text.append(" ".utf8) }
        text.append(UnsafeRawBufferPointer(rebasing: word))
      }
    }
    return text
  }
}
