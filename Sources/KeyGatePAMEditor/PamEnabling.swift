import Glibc
import KeyGateOS
import KeyGateProof
import KeyGateRemote

/// The edits of `keygate pam enable`, once it is known that they will shut nobody out and excuse
/// nobody. Making one takes every check, so only checked edits can be applied.
package struct PamEnabling {
  package let changes: [PamChange]
  /// Whether the key will ask for its PIN, which a key can demand under any policy.
  package private(set) var asksForPIN: Bool
  private let setup: PamSetup

  /// Nil if the service is set up this way already. Leave out the trial only if one has just passed
  /// under the same policy.
  package init?(
    _ mode: PamMode, for service: String, in setup: PamSetup, triedBy account: Account,
    trial makeTrial: () throws -> PamTrial?
  ) throws {
    self.setup = setup
    changes = try setup.changes(enabling: mode, for: service)
    guard !changes.isEmpty else { return nil }
    if !mode.isPasswordless, let obstacle = SELinux.obstacle(for: service, in: setup.folder) {
      let refusal =
        "\(obstacle.message) A second factor would shut everyone out, so nothing was changed."
      throw KeyGateError(obstacle.code, refusal, hint: obstacle.hint)
    }
    try Self.checkHasKey(account, for: mode)
    try SystemStore().prepare()
    try Self.checkExcusesNobody(changes, in: mode, for: service)
    asksForPIN = try account.needsPIN(under: mode.policy)
    if let trial = try makeTrial() {
      // As in sudo, the real user is the one whose login has the forwarded socket.
      if mode.isRemote {
        let user = try SSHLogin.adopt(orThatOf: account.name)
        try systemCall { setreuid(user.id, 0) }
      }
      defer { setreuid(0, 0) }
      try trial.run(for: account, in: mode)
      asksForPIN = trial.hasAskedForPIN
    }
    for change in changes {
      try PamReach(of: change.service, in: setup.folder).checkLockers(mode, asksForPIN: asksForPIN)
    }
  }

  package func apply() throws { try setup.apply(changes) }

  private static func checkHasKey(_ account: Account, for mode: PamMode) throws {
    let keyring = try SystemStore().keys(of: account).load()
    if mode.isRemote, keyring.remoteKeys.isEmpty {
      throw KeyGateError.noRemoteKey(of: account.name)
    }
    guard mode.isRemote || !keyring.keys.isEmpty else {
      throw KeyGateError(
        .nothingEnrolled, "\(account.name.quoted) has no key for PAM, so nothing was changed.",
        hint: "Run `sudo keygate enroll --system` first.")
    }
  }

  /// Leaving `--remote` out is too easily done by mistake to switch off someone's second factor.
  private static func checkExcusesNobody(
    _ changes: [PamChange], in mode: PamMode, for service: String
  )
    throws
  {
    guard !mode.isPasswordless, !mode.isRemote, changes.contains(where: \.hadRemoteSecondFactor)
    else { return }
    let names = try PamAccounts().load().accounts.filter(\.isRemoteOnly).map(\.name.quoted)
    guard !names.isEmpty else { return }
    throw KeyGateError(
      .conflict,
      "Without --remote, \(names.joined(separator: ", ")) would pass with the password alone, so nothing was changed.",
      hint: "Add --remote. If you mean it, run `keygate pam disable \(service)` first.")
  }
}

extension Account {
  /// Whether it has keys for PAM, and every one needs its PIN.
  package func needsPIN(under policy: Policy) throws -> Bool {
    let keys = try SystemStore().keys(of: self).load().keys
    return !keys.isEmpty && keys.allSatisfy { $0.needsPIN(under: policy) }
  }
}

extension KeyGateError {
  package static func noRemoteKey(of user: String) -> Self {
    Self(
      .nothingEnrolled, "\(user.quoted) has no remote key on this machine.",
      hint: "Connect with `keygate ssh`, and run `sudo keygate enroll --system --remote`.")
  }
}
