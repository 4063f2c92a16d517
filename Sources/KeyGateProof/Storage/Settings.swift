import KeyGateOS

/// The person's settings, which come from a file of `name = value` lines with `#` comments.
public struct Settings: Equatable, Sendable {
  /// The policy of a request that names none.
  public package(set) var policy = Policy.touch
  /// The limit on each wait for a person.
  public package(set) var timeout = Duration.seconds(30)
  /// How many failures in a row start a lockout.
  public package(set) var attempts = 3
  /// How long a lockout lasts.
  public package(set) var lockout = Duration.seconds(300)
  /// How long an approval spares later commands in the same terminal a touch.
  public package(set) var grace = Duration.zero
  /// How long the first read of an everyday secret lets all of the person's programs read them all.
  public package(set) var lease = Duration.zero
  /// The patterns that say which secrets are everyday ones. One that starts with `!` leaves out.
  public package(set) var leaseSecrets = ["**", "!**/prod/**", "!**/production/**"]
  /// How long the agent keeps a PIN that a key accepted. Each request still needs a touch.
  public package(set) var rememberPIN = Duration.zero
  /// Whether a request waits for the one before it, instead of failing.
  public package(set) var queue = false
  /// Whether pulling out the key that was last used locks the desktop session.
  public package(set) var lockOnRemoval = false

  package static let timeoutRange = Duration.seconds(1)...Duration.seconds(3600)
  package static let graceRange = Duration.zero...Duration.seconds(12 * 3600)
  static let lockoutRange = Duration.seconds(1)...Duration.seconds(24 * 3600)

  /// A setting, as the file spells it.
  package enum Name: String, CaseIterable {
    case policy, timeout, attempts, lockout, grace, queue, lease
    case leaseSecrets = "lease-secrets"
    case rememberPIN = "remember-pin"
    case lockOnRemoval = "lock-on-removal"
  }

  package init() {}

  package init(parsing bytes: [UInt8], path: String) throws {
    var seen: [Name: Int] = [:]
    for (number, line) in zip(1..., textLines(of: bytes)) {
      func fault(_ message: String, _ hint: String) -> KeyGateError {
        KeyGateError(.invalidSettings, "\(path), line \(number): \(message).", hint: hint)
      }
      let setting: NameValueLine?
      // Here a comment can begin in the middle of a word.
      do throws(NameValueLine.Flaw) { setting = try NameValueLine(line.prefix { $0 != "#" }) } catch
      {
        throw fault(error.message, error.hint)
      }
      guard let setting else { continue }
      guard let name = Name(rawValue: setting.name.lowercased()) else {
        throw fault(
          "unknown setting \(setting.name.quoted)",
          NameValueLine.advice(on: setting.name, among: Name.allCases.map(\.rawValue)))
      }
      let before = self
      if let expected = set(name, to: setting.value) {
        throw fault(
          "\(setting.rest.quoted) is not a value for `\(name.rawValue)`", "Use \(expected).")
      }
      if let earlier = seen.updateValue(number, forKey: name), before != self {
        throw fault(
          "`\(name.rawValue)` has another value on line \(earlier)", "Keep one of the two.")
      }
    }
  }

  /// Returns what was expected, if the value is not that.
  package mutating func set(_ name: Name, to value: String) -> String? {
    func assign(_ field: inout Duration, within range: ClosedRange<Duration>) -> String? {
      guard let duration = Duration(parsing: value), range.contains(duration) else {
        return range.expectation
      }
      field = duration
      return nil
    }
    func assign(_ field: inout Bool) -> String? {
      let words = [
        "yes": true, "true": true, "on": true, "no": false, "false": false, "off": false,
      ]
      guard let flag = words[value.lowercased()] else { return "yes or no" }
      field = flag
      return nil
    }
    switch name {
    case .policy:
      guard let parsed = Policy(rawValue: value.lowercased()) else { return Policy.expectation }
      policy = parsed
    case .attempts:
      guard let parsed = Int(value), (1...10).contains(parsed) else {
        return "a number from 1 to 10"
      }
      attempts = parsed
    case .timeout: return assign(&timeout, within: Self.timeoutRange)
    case .lockout: return assign(&lockout, within: Self.lockoutRange)
    case .grace: return assign(&grace, within: Self.graceRange)
    case .lease: return assign(&lease, within: Self.graceRange)
    case .leaseSecrets:
      let patterns = value.split(separator: ",").map(\.trimmed).filter { !$0.isEmpty }
      guard patterns.joined(separator: ", ").utf8.count <= 1000,
        patterns.allSatisfy(Self.isSecretPattern),
        patterns.contains(where: { $0.first != "!" })
      else {
        return
          "up to 1,000 characters of patterns with commas between them, such as `dev/**, !dev/root`. "
          + "At least one must have no `!`"
      }
      leaseSecrets = patterns
    case .rememberPIN: return assign(&rememberPIN, within: Self.graceRange)
    case .queue: return assign(&queue)
    case .lockOnRemoval: return assign(&lockOnRemoval)
    }
    return nil
  }

  private static func isSecretPattern(_ text: String) -> Bool {
    let pattern = String(text.trimmingPrefix("!"))
    let parts = pattern.split(separator: "/")
    return !parts.isEmpty && pattern.isAlphanumeric(or: "_.-/*")
      && parts.allSatisfy { $0 == "**" || !$0.contains("**") }
  }
}

extension ClosedRange<Duration> {
  package var expectation: String {
    "a duration from \(lowerBound.shortText) to \(upperBound.shortText), such as 45s or 5m"
  }
}
