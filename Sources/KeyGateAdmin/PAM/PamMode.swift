import KeyGateModel

/// How a PAM stack uses the key, and the line that makes it so.
package enum PamMode: Equatable, Sendable {
  /// The password and the key. Users with no enrolled key need the password alone.
  case secondFactor(Policy)
  /// The key, or else the password.
  case passwordless(Policy)

  package static let module = "pam_keygate.so"
  /// Ends each line that `keygate pam` may replace or remove.
  static let marker = "# managed by keygate"

  package var policy: Policy {
    switch self {
    case .secondFactor(let policy), .passwordless(let policy): policy
    }
  }

  package var line: String {
    let call = "\(Self.module) policy=\(policy.rawValue)"
    return switch self {
    case .secondFactor:
      "auth [success=ok ignore=ignore default=die] \(call) nouserok second_factor \(Self.marker)"
    case .passwordless: "auth sufficient \(call) \(Self.marker)"
    }
  }

  /// The mode that wrote `line`, unless it was changed since.
  package init?(line: String) {
    let modes = Policy.allCases.flatMap { [PamMode.secondFactor($0), .passwordless($0)] }
    guard let mode = modes.first(where: { $0.line == line }) else { return nil }
    self = mode
  }
}
