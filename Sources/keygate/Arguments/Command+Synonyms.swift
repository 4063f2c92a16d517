extension Command {
  /// The commands that people mean by the words of other tools.
  private static let synonyms: [String: [Command]] = [
    "ls": [.secretList, .list], "rm": [.secretRemove, .remove], "delete": [.secretRemove, .remove],
    "mv": [.secretRename, .rename], "show": [.secretGet], "cat": [.secretGet], "read": [.secretGet],
    "insert": [.secretSet], "add": [.secretSet, .enroll], "secrets": [.secretList], "keys": [.list],
    "search": [.secretFind], "totp": [.secretOTP], "settings": [.config],
    "init": [.setup, .secretInit],
  ]

  /// What a word that is no command most likely stands for, after the words of `group`.
  static func meant(by word: String, after group: [String]) -> [Command] {
    let word = word.lowercased()
    let known = synonyms[word] ?? [Command(rawValue: "secret \(word)")].compactMap { $0 }
    return known.filter { $0.words.starts(with: group) }
  }
}
