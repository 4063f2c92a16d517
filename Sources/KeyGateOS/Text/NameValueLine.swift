/// One `name = value` line of a settings file or a rule.
package struct NameValueLine {
  /// Why a line is not one.
  package struct Flaw: Error {
    package let message: String
    package let hint: String
  }

  /// All that stands before the first `=`.
  package let name: String
  /// All that follows it, comment and quotes included.
  package let rest: String

  /// Nil for a blank line or a comment.
  package init?(_ line: Substring) throws(Flaw) {
    let content = line.trimmed.unicodeScalars
    let isComment = content.first == "#"
    guard !content.contains("\0"), isComment || !content.contains("\u{fffd}") else {
      throw Flaw(message: "this is not UTF-8 text", hint: "Save the file as UTF-8.")
    }
    if content.isEmpty || isComment { return nil }
    guard let equals = content.firstIndex(of: "=") else {
      throw Flaw(message: "\(line.trimmed.quoted) has no `=`", hint: "Write it as `name = value`.")
    }
    name = String(content[..<equals]).trimmed
    rest = String(content[equals...].dropFirst()).trimmed
  }

  /// A `#` starts a comment where it begins a word, unless the whole value is in quotes.
  package var value: String {
    let scalars = Array(rest.unicodeScalars)
    func part(_ range: Range<Int>) -> String { String(String.UnicodeScalarView(scalars[range])) }
    if let quote = scalars.first, quote == "\"" || quote == "'",
      let end = scalars.dropFirst().firstIndex(of: quote),
      [nil, "#"].contains(part(end + 1..<scalars.count).trimmed.unicodeScalars.first)
    {
      return part(1..<end)
    }
    let comment = scalars.indices.first {
      scalars[$0] == "#" && ($0 == 0 || scalars[$0 - 1].properties.isWhitespace)
    }
    return part(0..<(comment ?? scalars.count)).trimmed
  }

  /// The hint for a `name` that is none of `names`.
  package static func advice(on name: String, among names: [String]) -> String {
    name.closest(among: names).map { "Did you mean `\($0)`?" }
      ?? "The settings are \(names.joined(separator: ", "))."
  }
}
