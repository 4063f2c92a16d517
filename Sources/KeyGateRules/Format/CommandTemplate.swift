import KeyGateOS

/// A rule's `run` line, split into arguments before any value is known. So a value can never add one.
package struct CommandTemplate: Equatable, Sendable {
  /// A piece of one argument.
  package enum Part: Equatable, Sendable {
    case text(String)
    case slot(String)
  }

  private typealias Scalars = Substring.UnicodeScalarView

  /// An absolute path.
  package let program: String
  package let arguments: [[Part]]

  /// Spaces separate the arguments, quotes join them, and `{name}` is one of `slots`. Nothing else is
  /// special, since no shell reads the line.
  init(parsing line: String, slots: [String]) throws(RuleFault) {
    var rest = line[...].unicodeScalars
    var words: [[Part]] = []
    while let next = rest.first, next != "#" {
      words.append(try Self.word(from: &rest, slots: slots))
      rest = rest.drop(while: \.properties.isWhitespace)
    }
    guard words.first?.count == 1, case .text(let program) = words[0][0],
      program.utf8.first == UInt8(ascii: "/")
    else {
      throw RuleFault(
        "The program must be an absolute path, with no slot in it.",
        hint:
          "Begin with one such as /usr/bin/systemctl. `command -v NAME` prints it. Quote single arguments, never the whole line."
      )
    }
    self.program = program
    arguments = Array(words.dropFirst())
  }

  package func uses(_ slot: String) -> Bool { arguments.joined().contains(.slot(slot)) }

  /// As a person would write it.
  package var spelling: String {
    let words = arguments.map { parts in
      parts.map { part in
        switch part {
        case .text(let text): Array(text.utf8).shellQuoted
        case .slot(let name): "{\(name)}"
        }
      }
    }
    return ([Array(program.utf8).shellQuoted] + words.map { $0.isEmpty ? "''" : $0.joined() })
      .joined(separator: " ")
  }

  private static func word(from rest: inout Scalars, slots: [String]) throws(RuleFault) -> [Part] {
    var parts: [Part] = []
    var text = ""
    var quote: Unicode.Scalar?
    while let scalar = rest.first, quote != nil || !scalar.properties.isWhitespace {
      rest.removeFirst()
      if scalar == quote {
        quote = nil
      } else if quote == nil, scalar == "'" || scalar == "\"" {
        quote = scalar
      } else if quote == nil, "\\|;&<>`$".unicodeScalars.contains(scalar) {
        throw RuleFault(
          "`\(scalar)` does nothing here, since no shell reads the line.",
          hint: "Put it in quotes to pass it as it is, or put the steps in a script that root owns."
        )
      } else if scalar == "{",
        let slot = try slot(from: &rest, among: slots, after: text, isQuoted: quote != nil)
      {
        if !text.isEmpty { parts.append(.text(text)) }
        parts.append(.slot(slot))
        text = ""
      } else {
        text.unicodeScalars.append(scalar)
      }
    }
    guard quote == nil else {
      throw RuleFault("A quote is not closed.", hint: "Close it on the same line.")
    }
    return text.isEmpty ? parts : parts + [.text(text)]
  }

  /// Takes a slot's name and its closing brace. Nil if the opening brace is plain text.
  private static func slot(
    from rest: inout Scalars, among slots: [String], after text: String, isQuoted: Bool
  ) throws(RuleFault) -> String? {
    let inside = rest.prefix { $0 != "}" }
    let name = String(inside).lowercased()
    guard inside.endIndex < rest.endIndex, name.isSlotName else { return nil }
    guard slots.contains(name) else {
      // A quoted `{print}` is awk's.
      if isQuoted { return nil }
      throw RuleFault(
        "No `argument` line says what {\(name)} may be.",
        hint: name.closest(among: slots).map { "Did you mean {\($0)}?" }
          ?? "Add `argument \(name) = PATTERN`, or put it in quotes if it is plain text.")
    }
    guard text.utf8.last != UInt8(ascii: "$") else {
      throw RuleFault(
        "${\(name)} could be the slot or a shell's variable.",
        hint: "Drop the `$` for the slot, or the braces for the variable.")
    }
    rest = rest[inside.endIndex...].dropFirst()
    return name
  }
}

extension String {
  var isSlotName: Bool {
    (1...64).contains(utf8.count) && isAlphanumeric(or: "_-") && first?.isLetter == true
  }
}
