import KeyGateProof

/// How a PAM stack uses the key, and the line that makes it so.
package struct PamMode: Equatable, Sendable {
  /// What the key does beside the password.
  package enum Kind: CaseIterable, Sendable {
    /// The password and the key. Users with no enrolled key need the password alone.
    case secondFactor
    /// The key, or else the password.
    case passwordless
    /// Passwordless at a locker or a greeter. The typed text comes first, and picks the password or
    /// the key.
    case locker
    /// `locker` for the known lockers that include the stack, and `passwordless` for the rest.
    case sharedWithLockers
    /// The key alone, in a stack that Plasma runs beside the password's.
    case parallel
  }

  package static let module = "pam_keygate.so"
  /// Ends each line that `keygate pam` may replace or remove.
  static let marker = "# managed by keygate"

  package var kind: Kind
  package let policy: Policy
  /// An SSH login may use the key on the user's own computer.
  package let isRemote: Bool
  /// A passwordless login also unseals the password, for the keyrings' modules.
  package let opensKeyring: Bool

  package init(_ kind: Kind, _ policy: Policy, isRemote: Bool = false, opensKeyring: Bool = false) {
    self.kind = kind
    self.policy = policy
    self.isRemote = isRemote
    self.opensKeyring = opensKeyring
  }

  /// The mode that wrote `line`, unless it was changed since.
  package init?(line: String) {
    let modes = Kind.allCases.flatMap { kind in
      Policy.allCases.flatMap {
        [
          PamMode(kind, $0), PamMode(kind, $0, isRemote: true),
          PamMode(kind, $0, opensKeyring: true),
        ]
      }
    }
    guard let mode = modes.first(where: { $0.line == line }) else { return nil }
    self = mode
  }

  /// Whether the key alone passes.
  package var isPasswordless: Bool { kind != .secondFactor }

  package var line: String {
    let call = "\(Self.module) policy=\(policy.rawValue)" + (isRemote ? " remote" : "")
    // With the keyring, the stack goes on after the key, and a later line ends it.
    let alone = opensKeyring ? "auth [default=ignore] \(call) keyring" : "auth sufficient \(call)"
    return switch kind {
    case .secondFactor:
      "auth [success=ok ignore=ignore default=die] \(call) nouserok second_factor \(Self.marker)"
    case .passwordless: "\(alone) \(Self.marker)"
    case .locker: "\(alone) locker \(Self.marker)"
    case .sharedWithLockers: "\(alone) locker=auto \(Self.marker)"
    case .parallel: "\(alone) parallel \(Self.marker)"
    }
  }

  /// What asks `keygate pam enable` for this mode.
  package var flags: String {
    (isPasswordless ? "--passwordless " : "") + "--policy \(policy)" + (isRemote ? " --remote" : "")
      + (opensKeyring ? " --keyring" : "")
  }
}
