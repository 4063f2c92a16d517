import CWrapper
import KeyGateOS
import KeyGateProof

/// A file that stands in for a program, and gates the calls that its rules name.
public struct Wrapper: Equatable, Sendable {
  /// Why a call is gated.
  #if hasAttribute(nonexhaustive)
    @nonexhaustive
  #endif
  public enum Rule: Equatable, Sendable {
    case always
    /// `--when`: an argument is this word.
    case word(String)
    /// `--match`: the arguments fit this pattern.
    case pattern(String)
  }

  /// The wrapped program, as it is typed.
  public let name: String
  /// A call is gated if one of its arguments is one of these.
  public let words: [String]
  /// A call is gated if its arguments fit one of these, as with `keygate wrap --match`.
  public let patterns: [String]
  /// The flags that a gated call passes to `keygate exec`.
  public let options: [String]
  /// Whether calls that no rule gates get the secrets too.
  public let givesSecretsAlways: Bool

  package init(
    name: String, words: [String], patterns: [String], options: [String],
    givesSecretsAlways: Bool = false
  ) throws {
    try Self.check(name: name)
    guard !patterns.contains(where: \.trimmed.isEmpty) else {
      throw KeyGateError(
        .usage, "A pattern has no words.", hint: "Give some, as in --match 'rollout restart'.")
    }
    self.name = name
    self.words = words
    self.patterns = patterns
    self.options = options
    self.givesSecretsAlways = givesSecretsAlways
    guard givesSecrets || !givesSecretsAlways else {
      throw KeyGateError(
        .usage, "--secrets-always needs secrets to give.",
        hint: "Add --secret, --secret-prefix, --secret-file or --env-file.")
    }
  }

  package var givesSecrets: Bool { namesSecrets || flags.contains("--env-file") }

  /// A `.env` file may turn out to name none.
  package var namesSecrets: Bool {
    flags.contains(where: ["--secret", "--secret-prefix", "--secret-file"].contains)
  }

  /// Whether its gated calls ask the key even in a grace window.
  package var isFresh: Bool { flags.contains("--fresh") }

  /// A wrapper with secrets and no rule is there to pass them. Any other guards its gated calls.
  package var hasGuard: Bool { rules != [.always] || !givesSecrets }

  /// The options, without a reason whose text could pass for one.
  private var flags: [String] {
    zip([""] + options, options).filter { $0.0 != "--reason" }.map(\.1)
  }

  package static func check(name: String) throws {
    guard (1...200).contains(name.utf8.count), !name.utf8.contains(UInt8(ascii: "/")),
      name.utf8.first != UInt8(ascii: "."), name.escaped == name, name != "keygate"
    else {
      throw KeyGateError(
        .usage, "\(name.quoted) cannot be wrapped.",
        hint: "Give another program's name as you type it, with no folder, such as `git`.")
    }
  }

  /// With no word and no pattern, every call is gated.
  public var rules: [Rule] {
    let named = words.map(Rule.word) + patterns.map(Rule.pattern)
    return named.isEmpty ? [.always] : named
  }

  /// The first rule that gates a call with these arguments, if any does.
  public func rule(gating arguments: [[UInt8]]) -> Rule? {
    rules.first { rule in
      switch rule {
      case .always: true
      case .word(let word): arguments.contains(Array(word.utf8))
      case .pattern(let pattern): withCStrings(arguments) { wrapper_pattern_matches(pattern, $0) }
      }
    }
  }
}
