import FoundationEssentials
import KeyGate
import KeyGateExec
import KeyGateOS

/// The forms in which `keygate env` prints variables. In each, a value can only ever be a value.
enum Assignments: String, CaseIterable {
  case sh, fish, json

  /// bash or zsh evaluates what is assigned to these as arithmetic, which can run commands.
  private static let arithmeticNames: Set<Substring> = Set(
    """
    RANDOM SRANDOM SECONDS OPTIND HISTCMD HISTSIZE SAVEHIST MAILCHECK LINENO BASHPID PPID UID EUID GID EGID
    COLUMNS LINES SHLVL FUNCNEST ERRNO KEYTIMEOUT LISTMAX LOGCHECK TTYIDLE ARGC TRY_BLOCK_ERROR TRY_BLOCK_INTERRUPT
    TMOUT JOBMAX KSHEGID KSHGID KSHUID PGRP ZLE_RPROMPT_INDENT ZSH_SUBSHELL status
    """.split(whereSeparator: \.isWhitespace))

  func check(name: String) throws {
    guard self != .json, !name.isAlphanumeric(or: "_") || name.utf8.first?.isDigit != false else {
      return
    }
    throw KeyGateError(
      .invalidInput,
      "\(name.quoted) cannot be the name of a shell's variable, so nothing was printed.",
      hint: "Name it with letters, digits and _, as in --secret VAR=NAME, or rename the secret.")
  }

  func check(_ variable: EnvironmentVariable) throws {
    try check(name: variable.name)
    let isNumber =
      !variable.isForFile && variable.value.withUnsafeBytes { $0.allSatisfy(\.isDigit) }
    guard self != .sh || isNumber || !Self.arithmeticNames.contains(variable.name[...]) else {
      throw KeyGateError(
        .invalidInput,
        "A shell would evaluate the value of \(variable.name), so nothing was printed.",
        hint: "Give the variable another name.")
    }
    guard !variable.isForFile else { return }
    try variable.checkFits(variable.value)
    guard
      self != .json
        || variable.value.withUnsafeBytes({ String(validating: $0, as: UTF8.self) }) != nil
    else {
      throw KeyGateError(
        .invalidInput,
        "The value of \(variable.name.quoted) is not UTF-8 text, so JSON cannot hold it.",
        hint: "Use --secret-file for it, or `keygate secret export --format json`.")
    }
  }

  /// Each has passed `check`.
  func text(assigning values: [(name: String, value: SecretBytes)]) throws -> SecretBytes {
    guard self != .json else {
      let object = Dictionary(values.map { ($0, $1.unprotectedText) }) { _, later in later }
      return SecretBytes(try Output.jsonText(object, keys: .useDefaultKeys) + "\n")
    }
    let text = SecretBytes()
    for (name, value) in values {
      text.append((self == .sh ? "export \(name)='" : "set -gx \(name) '").utf8)
      value.withUnsafeBytes { bytes in
        for byte in bytes {
          if let spelled = spelling(of: byte) {
            text.append(spelled.utf8)
          } else {
            text.append(CollectionOfOne(byte))
          }
        }
      }
      text.append("';\n".utf8)
    }
    return text
  }

  /// For a byte that cannot stand for itself between single quotes.
  private func spelling(of byte: UInt8) -> String? {
    switch (self, byte) {
    case (.sh, UInt8(ascii: "'")): #"'\''"#
    case (.fish, UInt8(ascii: "'")): #"\'"#
    case (.fish, UInt8(ascii: "\\")): #"\\"#
    // fish splits a command's output into lines, and reads the rest by the locale.
    case (.fish, ..<0x20), (.fish, 0x7f...): "'\\X\(byte.hexText)'"
    default: nil
    }
  }
}
