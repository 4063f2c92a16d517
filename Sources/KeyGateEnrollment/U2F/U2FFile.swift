import KeyGateOS

/// The credentials in a pam_u2f file, each with the user it certainly belongs to, and an account
/// of what had to be repaired or skipped.
package struct U2FFile: Sendable {
  /// One credential, and the user that it belongs to.
  package struct Entry: Equatable, Sendable {
    package let line: Int
    package let user: String
    package let credential: U2FCredential
  }

  /// Something that had to be repaired or skipped.
  package enum Finding: Equatable, Sendable {
    case joinedLines(nextUser: String)
    case repeatedUser(String)
    case adopted(by: String)
    case trailingText
    case indented
    case flawed(U2FCredential.Flaw)
    case ownerUnknown
    case commentedOut
  }

  /// A finding, and the line that it is about.
  package struct Note: Equatable, Sendable {
    package let line: Int
    package let finding: Finding

    package init(line: Int, finding: Finding) {
      self.line = line
      self.finding = finding
    }
  }

  package static let sizeLimit = 1024 * 1024

  package private(set) var entries: [Entry] = []
  package private(set) var notes: [Note] = []

  private enum Owner {
    case named(String)
    /// The line has no name, as `pamu2fcfg -n` prints it.
    case omitted
    /// Damage may hide a name.
    case unknown
  }

  /// Everyone who has a credential in the file, be it usable or not.
  private var users: Set<String> = []
  private var mayHideUsers = false
  private var orphans: [(line: Int, credential: U2FCredential)] = []

  package init(_ bytes: [UInt8]) {
    for (number, line) in zip(1..., textLines(of: bytes)) { read(line, number: number) }

    // `pamu2fcfg -n >> FILE` lands at the end whoever ran it, so the line above proves nothing.
    for (line, credential) in orphans {
      if let user = users.first, users.count == 1, !mayHideUsers {
        entries.append(Entry(line: line, user: user, credential: credential))
        note(.adopted(by: user), line)
      } else {
        note(.ownerUnknown, line)
      }
    }
    entries.sort { $0.line < $1.line }
    notes.sort { $0.line < $1.line }
  }

  private mutating func read(_ line: Substring, number: Int) {
    let code = line.prefix { $0 != "#" }.trimmed
    let comment = line.drop { $0 != "#" }
    if comment.contains(":") && comment.contains(",") {
      note(.commentedOut, number)
      mayHideUsers = true
    } else if !comment.isEmpty && !code.isEmpty {
      note(.trailingText, number)
    }
    guard !code.isEmpty else { return }
    if line.first?.isWhitespace == true { note(.indented, number) }

    var fields = code.split(separator: ":").map(\.trimmed).filter { !$0.isEmpty }[...]
    var owner = Owner.omitted
    if code.first != ":", fields.count > 1, !fields[0].contains(",") {
      owner = begin(fields.removeFirst(), number)
    }
    while let field = fields.popFirst() {
      let (result, trailer) = U2FCredential.read(field)
      switch (result, owner) {
      case (.failure(let flaw), _): note(.flawed(flaw), number)
      case (.success(let credential), .named(let user)):
        entries.append(Entry(line: number, user: user, credential: credential))
      case (.success(let credential), .omitted): orphans.append((number, credential))
      case (.success, .unknown): note(.ownerUnknown, number)
      }

      guard let trailer else {
        owner = .unknown
        mayHideUsers = mayHideUsers || !fields.isEmpty
        continue
      }
      // zsh marks output that lacks a final newline with a percent sign.
      let name = trailer.drop { $0 == "%" }.trimmed
      if !name.isEmpty, fields.first?.contains(",") == true {
        note(.joinedLines(nextUser: name), number)
        users.insert(name)
        owner = .named(name)
      } else if !trailer.isEmpty {
        note(.trailingText, number)
        if !name.isEmpty { owner = .unknown }
      }
    }
  }

  private mutating func begin(_ user: String, _ number: Int) -> Owner {
    if !users.insert(user).inserted { note(.repeatedUser(user), number) }
    return .named(user)
  }

  private mutating func note(_ finding: Finding, _ line: Int) {
    let note = Note(line: line, finding: finding)
    if notes.last != note { notes.append(note) }
  }
}

extension U2FFile.Note: CustomStringConvertible {
  package var description: String {
    let text =
      switch finding {
      case .joinedLines(let user):
        "repaired: two lines had run together; the keys after the join belong to \(user.quoted)"
      case .repeatedUser(let user):
        "repaired: \(user.quoted) has several lines; all are read, where pam_u2f used the last"
      case .adopted(let user):
        "repaired: a key with no user name goes to \(user.quoted), the file's only user"
      case .trailingText: "repaired: dropped the text after a credential"
      case .indented: "repaired: dropped the space before the user name"
      case .flawed(let flaw): "skipped: \(flaw.rawValue)"
      case .ownerUnknown:
        "skipped: a key whose user is uncertain; give it a line of its own that starts with USER:"
      case .commentedOut: "skipped: a credential in a comment"
      }
    return "line \(line): \(text)"
  }
}
