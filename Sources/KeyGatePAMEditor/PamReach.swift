import KeyGatePAMService
import KeyGateProof

/// The services that a KeyGate line in one stack reaches, and whether each can use it.
package struct PamReach {
  private let folder: PamFolder
  private let service: String
  /// The other services that include the stack, or are links to it.
  package let followers: [String]

  package init(of service: String, in folder: PamFolder) {
    self.folder = folder
    self.service = service
    followers = folder.services(including: service)
  }

  package var lockers: [Locker] { ([service] + followers).compactMap(Locker.init) }

  package var greeters: [Greeter] { ([service] + followers).compactMap(Greeter.init) }

  /// libpam turns to the service `other` for a service that has no rule of its own.
  private var isReachedBySSH: Bool {
    let hasNoRule = (try? folder.stack("sshd")?.steps(folder.stack))?.isEmpty == true
    return followers.contains("sshd") || (hasNoRule && followers.contains("other"))
  }

  /// Throws if `mode` would shut out a service that it reaches, or have one ask twice.
  package func check(_ mode: PamMode) throws {
    guard !isReachedBySSH else {
      throw KeyGateError(
        .conflict,
        "sshd takes its authentication from \(service), and SSH logins can never use this machine's key.",
        hint: "Enable the local services one by one, such as login and sudo.")
    }
    guard !mode.isRemote || lockers.isEmpty && greeters.isEmpty && service != "polkit-1" else {
      throw KeyGateError(
        .conflict, "\(service) never sees the key that an SSH login forwards.",
        hint:
          "Leave --remote out. It is for programs that are run from a shell, such as sudo and su.")
    }
    guard !mode.opensKeyring || !(Self.isRunByUsers(service) || service == "polkit-1") else {
      throw KeyGateError(
        .conflict, "\(service) starts no session, so it is never given your password.",
        hint: "Leave --keyring out. It is for a login screen, such as gdm-password, sddm or login.")
    }
    try checkLockers(mode, asksForPIN: mode.policy == .verify)
    for follower in followers { try checkAsksOnce(follower) }
  }

  /// Whether a user starts the service's program, where a greeter is started by the system.
  static func isRunByUsers(_ service: String) -> Bool {
    Locker(rawValue: service) != nil || ["sudo", "sudo-i", "su", "su-l", "doas"].contains(service)
  }

  /// Throws if a locker or a greeter would need two texts: the password and the PIN.
  package func checkLockers(_ mode: PamMode, asksForPIN: Bool) throws {
    let names =
      lockers.filter(\.takesOneText).map(\.rawValue)
      + greeters.filter(\.takesOneText).map(\.rawValue)
    guard !mode.isPasswordless, asksForPIN, let name = names.first else { return }
    let touch = mode.policy == .verify ? "`--policy touch` for the password and a touch, or " : ""
    throw KeyGateError(
      .conflict,
      "\(name) takes one typed text, so it could never give both the password and the key's PIN.",
      hint:
        "Run `keygate pam enable \(service)` with \(touch)`--passwordless` for the PIN and a touch."
    )
  }

  /// The rules of each follower's own that a passwordless success in `stack` ends before.
  func rulesSkippedInFollowers(by stack: PamStack, apartFrom known: PasswordlessPlan)
    -> [SkippedRule]
  {
    let target = folder.file(service)
    let includes: PamStack.Includes = { folder.file($0) == target ? stack : folder.stack($0) }
    let reported = known.rules.map(\.text)
    return followers.flatMap { follower in
      var steps = (try? includes(follower)?.steps(includes, skippingUnreadable: true))?[...] ?? []
      while true {
        steps = steps.drop { !$0.modules.contains(PamMode.module) }
        // A success ends only the substack that it is in.
        guard case .substack(let inner) = steps.first?.source else { break }
        steps = inner[...]
      }
      let plan = PasswordlessPlan(
        opensKeyring: false, passingOver: steps.dropFirst().drop { $0.rule?.isManaged == true })
      return plan.rules.map(\.text).filter { !reported.contains($0) }
        .map { SkippedRule(service: follower, text: $0) }
    }
  }

  private func checkAsksOnce(_ follower: String) throws {
    let target = folder.file(service)
    let files = folder.files(behind: follower)
    if files.count(where: { $0 == target }) > 1 {
      throw KeyGateError(
        .conflict, "\(follower) includes \(service) twice, so it would ask for the key twice.",
        hint: "Enable the services one by one, or remove one of the includes.")
    }
    let other = files.first { $0 != target && folder.stack($0)?.keyGateLines.isEmpty == false }
    if let name = other?.split(separator: "/").last {
      throw KeyGateError(
        .conflict,
        "\(follower) includes \(service) and has a KeyGate line in \(name), so it would ask for the key twice.",
        hint: "First run `keygate pam disable \(name)`. The line in \(service) then covers both.")
    }
  }
}

/// A rule that the password's path runs and the key's does not.
package struct SkippedRule: Sendable {
  package let service: String
  package let text: String
}
