import KeyGateModel

/// How a PAM stack uses the key, and the line that makes it so.
package enum PamMode: Equatable, Sendable {
  /// The password and the key. Users with no enrolled key need the password alone.
  case secondFactor(Policy)
  /// The key, or else the password.
  case passwordless(Policy)
  /// Passwordless at a locker, where the typed text comes first and picks the password or the key.
  case locker(Policy)
  /// `locker` for the known lockers that include the stack, and `passwordless` for the rest.
  case sharedWithLockers(Policy)
  /// The key alone, in a stack that Plasma runs beside the password's.
  case parallel(Policy)

  package static let module = "pam_keygate.so"
  /// Ends each line that `keygate pam` may replace or remove.
  static let marker = "# managed by keygate"

  package var policy: Policy {
    switch self {
    case .secondFactor(let policy), .passwordless(let policy), .locker(let policy),
      .sharedWithLockers(let policy), .parallel(let policy):
      policy
    }
  }

  /// Whether the key alone passes.
  package var isPasswordless: Bool { self != .secondFactor(policy) }

  package var line: String {
    let call = "\(Self.module) policy=\(policy.rawValue)"
    return switch self {
    case .secondFactor:
      "auth [success=ok ignore=ignore default=die] \(call) nouserok second_factor \(Self.marker)"
    case .passwordless: "auth sufficient \(call) \(Self.marker)"
    case .locker: "auth sufficient \(call) locker \(Self.marker)"
    case .sharedWithLockers: "auth sufficient \(call) locker=auto \(Self.marker)"
    case .parallel: "auth sufficient \(call) parallel \(Self.marker)"
    }
  }

  /// The mode that wrote `line`, unless it was changed since.
  package init?(line: String) {
    let modes = Policy.allCases.flatMap {
      [
        PamMode.secondFactor($0), .passwordless($0), .locker($0), .sharedWithLockers($0),
        .parallel($0),
      ]
    }
    guard let mode = modes.first(where: { $0.line == line }) else { return nil }
    self = mode
  }
}
