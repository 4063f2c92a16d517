/// A planned edit of one file in `/etc/pam.d`.
package struct PamChange: Sendable {
  package let service: String
  /// The vendor's file that `before` comes from, where `/etc/pam.d` has none.
  package let vendorPath: String?
  package let before: PamStack
  /// Nil hands the service back to the vendor's file.
  package let after: PamStack?
  /// The service has no file anywhere, and `before` is the one that KeyGate gives it.
  package var isNew = false
  package var skipped: [SkippedRule] = []

  package var hadRemote: Bool {
    before.keyGateLines.contains { PamMode(line: $0.text)?.isRemote == true }
  }

  package var hadRemoteSecondFactor: Bool {
    hadRemote && before.keyGateLines.contains(where: \.excusesTheUnenrolled)
  }

  /// The lines that go and come, marked as in a diff, between a line of context on each side.
  package var diff: [String] {
    let old = isNew ? [] : before.lines.map(\.text)
    let new = after?.lines.map(\.text) ?? []
    let head = zip(old, new).prefix { $0 == $1 }.count
    let tail = zip(old[head...].reversed(), new[head...].reversed()).prefix { $0 == $1 }.count
    let marked: [(String, ArraySlice<String>)] = [
      (" ", old[..<head].suffix(1)), ("-", old[head...].dropLast(tail)),
      ("+", new[head...].dropLast(tail)), (" ", old.suffix(tail).prefix(1)),
    ]
    return marked.flatMap { mark, lines in
      lines.map { mark + $0.replacing("\t", with: " ").escaped }
    }
  }
}
