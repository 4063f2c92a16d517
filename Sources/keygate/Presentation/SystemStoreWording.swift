import KeyGate

extension String {
  /// Points each `keygate` command in a message at the root-only store. Followed as it stood, the
  /// advice would change the user's own keys and vault. `flags` say whose store it is.
  func forSystemStore(flags: String = "--system") -> String {
    var pieces = split(separator: "`", omittingEmptySubsequences: false).map(String.init)
    for index in stride(from: 1, to: pieces.count, by: 2) where !pieces[index].contains("--system")
    {
      let command = Command.allCases.first {
        (pieces[index] + " ").hasPrefix("keygate \($0.rawValue) ")
      }
      guard let command, command.entry.options.contains(.system) else { continue }
      let start = "keygate \(command.rawValue)"
      pieces[index] = "sudo \(start) \(flags)" + pieces[index].dropFirst(start.count)
    }
    return pieces.joined(separator: "`")
  }
}

extension KeyGateError {
  func forSystemStore() -> KeyGateError {
    var error = KeyGateError(code, message, hint: hint.forSystemStore())
    error.attempts = attempts
    return error
  }
}
