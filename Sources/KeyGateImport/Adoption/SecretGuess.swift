import FoundationEssentials
import KeyGateOS
import KeyGateProjects

/// Whether a value of a `.env` file is likely to be a secret, and why. The person has the last word.
package enum SecretGuess: String, Sendable {
  case privateKey = "it holds a private key"
  case passwordInURL = "it holds a password"
  case secretName = "its name says so"
  case random = "it looks random"
  case builtFromVariables = "it is built from other variables"
  case partlySecret = "it may hold a secret, but uses other variables too"
  case placeholder = "another tool fills it in"
  case madePublic = "its name says that it is public"
  case setting = "it looks like a setting"

  private static let secretWords = words(
    "KEY KEYS PASS PW PWD PIN PAT AUTH SALT PEPPER SEED MNEMONIC PRIVATE SK PSK")
  /// These name a URL that is a secret as a whole.
  private static let secretURLWords = words("DSN WEBHOOK HOOK")
  /// These count at the end of a longer word too, as in `PGPASSWORD`.
  private static let secretEndings = words(
    "SECRET SECRETS TOKEN PASSWORD PASSWD PASSPHRASE APIKEY CREDENTIAL CREDENTIALS")
  /// As the last word, these say that the value only describes a secret.
  private static let describingWords = words(
    """
    FILE PATH DIR NAME USER USERNAME HOST PORT DOMAIN REGION TYPE METHOD PROVIDER ALGORITHM HEADER
    PREFIX TTL EXPIRY EXPIRES EXPIRATION LIFETIME TIMEOUT LENGTH SIZE ROUNDS ENABLED REQUIRED IN
    """)
  private static let switchValues = words("true false yes no on off null none 0 1")

  var isSecret: Bool { [.privateKey, .passwordInURL, .secretName, .random].contains(self) }

  /// `variables` are the names that the file sets.
  init(_ entry: DotEnvEntry, among variables: Set<String>) {
    let value = entry.value.unprotectedText
    let name = entry.name.uppercased().split { !$0.isLetter }.map(String.init)
    let isURL = value.contains("://")
    let isNamedSecret = name.contains { word in
      isURL
        ? Self.secretURLWords.contains(word)
        : Self.secretWords.contains(word) || Self.secretEndings.contains(where: word.hasSuffix)
    }
    let onlyDescribes = Self.describingWords.contains(name.last ?? "")

    if case .placeholder = entry.doubt {
      self = .placeholder
    } else if entry.allowsVariables, Self.uses(variables, in: value) {
      // A secret's value is never expanded, so moving this one would change what a program sees.
      let ownText = value.replacing(#/\$\{[\w.]+\}|\$\w+/#, with: "")
      let hasSecret =
        Self.holdsPassword(ownText) || (isNamedSecret && !onlyDescribes && !ownText.isEmpty)
      self = hasSecret ? .partlySecret : .builtFromVariables
    } else if value.contains("PRIVATE KEY") || value.hasPrefix("AGE-SECRET-KEY-") {
      self = .privateKey
    } else if Self.holdsPassword(value) {
      self = .passwordInURL
    } else if name.contains("PUBLIC") || name.contains("PUBLISHABLE") {
      self = .madePublic
    } else if onlyDescribes || Self.switchValues.contains(value.lowercased()) {
      self = .setting
    } else if isNamedSecret {
      self = .secretName
    } else {
      self = Self.looksRandom(value) ? .random : .setting
    }
  }

  private static func uses(_ variables: Set<String>, in value: String) -> Bool {
    value.split(separator: "$", omittingEmptySubsequences: false).dropFirst().contains { rest in
      let name = rest.prefix { $0.isLetter || $0.isNumber || $0 == "_" }
      return variables.contains(String(name)) || (rest.first == "{" && rest.contains("}"))
    }
  }

  /// As in `postgres://me:pw@host`, `https://token@host`, `me:pw@tcp(host)/db` or `Server=host;Password=pw`.
  private static func holdsPassword(_ value: String) -> Bool {
    let lowercased = value.lowercased()
    let afterScheme = value.firstRange(of: "://").map { value[$0.upperBound...] } ?? value[...]
    let login = afterScheme.contains("@") ? afterScheme.prefix { $0 != "@" } : ""
    let hasPassword = login.drop { $0 != ":" }.count > 1 && !lowercased.hasPrefix("mailto:")
    let isToken =
      ["http", "redis"].contains(where: lowercased.hasPrefix) && !login.isEmpty
      && !login.contains(where: "/:".contains)
    return hasPassword || isToken
      || lowercased.contains(#/(password|pwd|secret|token|key|sig)=[^&;]/#)
  }

  /// Whether it is a UUID, or some run of 20 letters and digits has both kinds or changes case all the time.
  private static func looksRandom(_ value: String) -> Bool {
    guard UUID(uuidString: value) == nil else { return true }
    return value.split { !$0.isLetter && !$0.isNumber && $0 != "+" }.contains { run in
      let caseChanges = zip(run, run.dropFirst()).count { $0.isUppercase != $1.isUppercase }
      let isMixed = run.contains(where: \.isNumber) && run.contains(where: \.isLetter)
      return run.count >= 20 && (isMixed || caseChanges * 3 > run.count)
    }
  }

  private static func words(_ text: String) -> Set<String> {
    Set(text.split(whereSeparator: \.isWhitespace).map(String.init))
  }
}
