/// One thing that is wrong with a rule, and what to do about it.
package struct RuleFault: Error, Equatable, Sendable {
  package let message: String
  package let hint: String
  /// Nil if it concerns the whole file.
  package var line: Int?

  package init(_ message: String, hint: String, line: Int? = nil) {
    self.message = message.escaped
    self.hint = hint.escaped
    self.line = line
  }

  package func on(line: Int) -> RuleFault { RuleFault(message, hint: hint, line: line) }

  /// The message after its place, as in `/etc/keygate/rules/deploy, line 3: ...`.
  package func text(in path: String) -> String {
    path.escaped + (line.map { ", line \($0)" } ?? "") + ": " + message
  }
}

/// Everything that keeps a file from being a rule. It is never empty.
package struct RuleFaults: Error {
  package let all: [RuleFault]

  package init(_ all: [RuleFault]) { self.all = all }
}
