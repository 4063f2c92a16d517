extension Duration {
  /// Reads `45`, `45s`, `5m`, `1h` or `7d`, in any letter case.
  package init?(parsing text: String) {
    let digits = text.utf8.prefix(while: \.isDigit).count
    let units = ["": 1, "s": 1, "m": 60, "h": 3600, "d": 86400]
    guard digits <= 9, let number = Int(text.prefix(digits)),
      let unit = units[text.dropFirst(digits).trimmed.lowercased()]
    else { return nil }
    self = .seconds(number * unit)
  }

  package var seconds: Double { Double(components.seconds) + Double(components.attoseconds) / 1e18 }

  /// Rounded up, so that a countdown reads zero only when it is over.
  package var wholeSeconds: Int { Int(seconds.rounded(.up)) }

  /// As a countdown: `04:59`, or past an hour `07:59:00`.
  package var clockText: String {
    let minutes = wholeSeconds / 60
    let parts = (minutes > 60 ? [minutes / 60, minutes % 60] : [minutes]) + [wholeSeconds % 60]
    return parts.map { $0 < 10 ? "0\($0)" : "\($0)" }.joined(separator: ":")
  }

  /// As it is typed: `5m`.
  package var shortText: String {
    for (unit, letter) in [(3600, "h"), (60, "m")]
    where wholeSeconds > 0 && wholeSeconds.isMultiple(of: unit) {
      return "\(wholeSeconds / unit)\(letter)"
    }
    return "\(wholeSeconds)s"
  }
}
