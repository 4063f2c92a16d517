// A person who answers what a terminal asks.
extension Child {
  private var isAsking: Bool { screen.hasSuffix("] ") || screen.hasSuffix(": ") }

  /// Answers each question when it comes.
  @discardableResult
  package func answer(_ answers: KeyValuePairs<String, String>) throws -> Child {
    for (question, answer) in answers {
      try awaits(question)
      // What is typed before the whole prompt is there is thrown away.
      try eventually("a prompt in: \(screen)") { isAsking }
      try type(answer + "\n")
    }
    return self
  }

  /// Types the PIN, copies the recovery key, and presses Enter at all else, until `end` is shown.
  /// Returns the prompts.
  @discardableResult
  package func takeUsualAnswers(pin: String, until end: String) throws -> [String] {
    var prompts: [String] = []
    var answered = seen
    while true {
      var text = ""
      try eventually("\(end) in: \(screen)") {
        text = String(decoding: screen.utf8.dropFirst(answered), as: UTF8.self)
        return text.contains(end) || text.hasSuffix("] ") || text.hasSuffix(": ")
      }
      guard !text.contains(end) else {
        try awaits(end)
        return prompts
      }
      answered += text.utf8.count
      let prompt = String(text.split(whereSeparator: \.isNewline).last ?? "")
      let key = text.split(whereSeparator: \.isWhitespace).first { $0.hasPrefix("AGE-SECRET") }
      let isForPIN = prompt.contains("PIN") && prompt.hasSuffix(": ")
      try type((isForPIN ? pin : String(key?.suffix(6) ?? "")) + "\n")
      prompts.append(prompt)
    }
  }
}
