import KeyGateProof

// The one question that stands for the settings.
extension Setup {
  private struct Choice {
    let text: String
    let lease: String
    let rememberPIN: String
  }

  /// The first is the usual one.
  private static let choices = [
    Choice(
      text: """
        Once when I sit down, and always for sudo, guards and `prod`.
             Until you leave, any of your programs, a coding agent too, can then read your other secrets.
        """, lease: "12h", rememberPIN: "12h"),
    Choice(
      text: "A touch each time, and the PIN once when I sit down.", lease: "0", rememberPIN: "12h"),
    Choice(text: "A touch and the PIN each time.", lease: "0", rememberPIN: "0"),
  ]

  func howOften() async throws {
    // Nothing is added to a file that is broken.
    let settings = try await context.settings()
    let file = try run.settingsFile()
    let named = file.names
    guard !named.contains(.lease) else {
      return say("You have chosen already. `keygate config` shows and changes that.")
    }
    for (number, choice) in zip(1..., Self.choices) { say("  \(number). \(choice.text)") }
    guard let (choice, isTyped) = try askForChoice() else { return }
    var values: [(Settings.Name, String)] = [(.lease, choice.lease)]
    // Enter alone overrules nothing that the person has written.
    if isTyped || !named.contains(.rememberPIN) {
      values.append((.rememberPIN, choice.rememberPIN))
    }
    if !named.contains(.queue) { values.append((.queue, "yes")) }
    try file.set(values)
    say("Saved in \(file.path.escaped). `keygate config` changes it.")
    if choice.rememberPIN != "0" {
      say(
        "Leaving means pulling the key out, `keygate lock`, or a screen lock that logind hears of.")
    }
    if settings.grace > .zero {
      say("Your setting `grace` still spares guards a touch. `keygate config grace 0` ends that.")
    }
  }

  private func askForChoice() throws -> (Choice, isTyped: Bool)? {
    while true {
      let typed = try ask("How often should KeyGate ask? [1] ")
      guard !isNo(typed) else { return nil }
      if takesUsual(typed) { return (Self.choices[0], false) }
      if let number = Int(typed), (1...Self.choices.count).contains(number) {
        return (Self.choices[number - 1], true)
      }
      say("Type a number from 1 to \(Self.choices.count).")
    }
  }
}
