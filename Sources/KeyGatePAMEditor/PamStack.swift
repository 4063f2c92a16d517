/// A file of `/etc/pam.d`, read as libpam reads it. Every line keeps its bytes, so an edit
/// changes nothing but the lines that it adds or removes.
package struct PamStack: Equatable, Sendable {
  /// What a line means for authentication.
  package enum Statement: Equatable, Sendable {
    /// A blank line, a comment, or a rule that takes no part in authentication.
    case other
    case rule(PamControl, module: String)
    case include(String)
    case substack(String)
    case unreadable
  }

  /// One statement, with the lines that continue it and its final newline.
  package struct Line: Equatable, Sendable {
    package let number: Int
    package var bytes: [UInt8]
    package let statement: Statement
    /// The statement on one line, with no comment.
    let content: [UInt8]

    package var text: String {
      String(decoding: bytes.last == .newline ? bytes.dropLast() : bytes[...], as: UTF8.self)
    }
  }

  package static let sizeLimit = 64 * 1024

  package var lines: [Line] = []
  package var bytes: [UInt8] { lines.flatMap(\.bytes) }

  package init(_ bytes: [UInt8]) {
    var start = 0
    var firstNumber = 1
    var content: [UInt8] = []
    let physicalLines = bytes.split(separator: .newline, omittingEmptySubsequences: false)
    for (index, physical) in physicalLines.enumerated() where start < bytes.count {
      let code = physical.prefix { $0 != UInt8(ascii: "#") }
      let last = code.lastIndex { !$0.isBlank }
      let continues =
        if let last {
          code.count == physical.count && code[last] == UInt8(ascii: "\\")
        } else {
          !content.isEmpty  // libpam skips blank lines and comments inside a continued rule
        }
      if let last { content += continues ? code[..<last] + [.space] : code }

      let end = min(physical.endIndex + 1, bytes.count)
      guard !continues || end == bytes.count else { continue }
      let statement = continues ? .unreadable : Statement(content)
      lines.append(
        Line(
          number: firstNumber, bytes: Array(bytes[start..<end]), statement: statement,
          content: content))
      start = end
      firstNumber = index + 2
      content = []
    }
  }
}

extension PamStack.Line {
  /// Of a rule: its type, such as `-auth`, and what follows its control.
  var parts: (type: String, call: [UInt8]) {
    var rest = content[...]
    let type = rest.popWord() ?? ""
    _ = rest.popWord()
    while rest.last?.isBlank == true { rest.removeLast() }
    return (type, Array(rest.drop(while: \.isBlank)))
  }

  package var words: [String] {
    content.split(whereSeparator: \.isBlank).map { String(decoding: $0, as: UTF8.self) }
  }
}

extension PamStack.Statement {
  fileprivate init(_ content: [UInt8]) {
    // libpam takes a carriage return for part of a name, so such a line does not do what it says.
    guard !content.contains(where: { $0 < 0x20 && !$0.isBlank }) else {
      self = .unreadable
      return
    }
    var rest = content[...]
    let type = rest.popWord()?.lowercased()
    switch (type, rest.popWord(), rest.popWord()) {
    case (nil, _, _): self = .other
    case ("@include", let name?, _): self = .include(name)
    case ("auth", let control?, let name?), ("-auth", let control?, let name?):
      switch control.lowercased() {
      case "include": self = .include(name)
      case "substack": self = .substack(name)
      case let control:
        let module = name.split(separator: "/").last.map(String.init) ?? name
        self = PamControl(control).map { .rule($0, module: module) } ?? .unreadable
      }
    case (let type?, _, _):
      let others = ["account", "password", "session"]
      self = others.contains { type == $0 || type == "-" + $0 } ? .other : .unreadable
    }
  }
}

extension ArraySlice<UInt8> {
  /// Takes the next word, or what the next pair of brackets holds.
  fileprivate mutating func popWord() -> String? {
    self = drop(while: \.isBlank)
    guard let first else { return nil }
    let word =
      first == UInt8(ascii: "[")
      ? dropFirst().prefix { $0 != UInt8(ascii: "]") } : prefix { !$0.isBlank }
    self = self[word.endIndex...].dropFirst()
    return String(decoding: word, as: UTF8.self)
  }
}

extension UInt8 {
  static let newline = UInt8(ascii: "\n")
  fileprivate static let space = UInt8(ascii: " ")
  fileprivate var isBlank: Bool { self == .space || self == UInt8(ascii: "\t") }
}
