import KeyGate
import KeyGateAdmin
import KeyGateOS

extension Run {
  func pamEnable() async throws {
    let policy = try invocation.policy()
    _ = try Account(inSystemStore: systemUser)
    let settings = try await KeyGateContext(systemUser: systemUser).settings()
    let mode: PamMode =
      invocation.has(.passwordless)
      ? .passwordless(policy ?? max(settings.policy, .verify))
      : .secondFactor(policy ?? settings.policy)
    try await enablePAM(for: operand, mode: mode, needsTrial: true)
  }

  /// Shows the change and what the person will see, and makes it. A locker gets the arrangement
  /// that suits it. Leave out the trial only if one has just passed under the same policy.
  func enablePAM(for service: String, mode: PamMode, needsTrial: Bool) async throws {
    let account = try Account(inSystemStore: systemUser)
    let context = KeyGateContext(systemUser: systemUser)
    let setup = PamSetup()
    let changes = try setup.changes(enabling: mode, for: service)
    guard !changes.isEmpty else {
      return try Output.result("\(service) is set up this way already. Nothing was changed.")
    }

    guard try await !context.keys().isEmpty else {
      throw KeyGateError(
        .nothingEnrolled, "\(account.name.quoted) has no key for PAM, so nothing was changed.",
        hint: "Run `sudo keygate enroll --system` first.")
    }
    // A key can demand its PIN under any policy.
    var asksForPIN = try PamDoctor.needsPIN(account)
    if needsTrial {
      Output.note("First, a trial: authenticating \(account.name.quoted) through the PAM module.")
      let timeout = try await context.settings().timeout
      asksForPIN = try runTrial(for: account, policy: mode.policy, timeout: timeout)
    }
    let reaches = changes.map { PamReach(of: $0.service, in: setup.folder) }
    for reach in reaches { try reach.checkLockers(mode, asksForPIN: asksForPIN) }

    try show(changes, in: setup.folder)
    let lines =
      consequences(of: mode) + effects(of: mode, on: reaches, skipping: changes.flatMap(\.skipped))
    try Output.result(lines.map(\.escaped).joined(separator: "\n"))
    guard !invocation.has(.dryRun) else {
      return try Output.result("A dry run: nothing was changed.")
    }
    try setup.apply(changes)
    try Output.success("Enabled KeyGate for \(changes.map(\.service).joined(separator: " and ")).")
    try Output.result(
      "Try it in another terminal while a root shell is open. "
        + "To undo it: `keygate pam disable \(service)`. Backups are in \(setup.backups.path).")
  }

  /// Returns whether the key asked for its PIN.
  private func runTrial(for account: Account, policy: Policy, timeout: Duration) throws -> Bool {
    defer { finish() }
    let prompter = Prompter(terminal, try holdSignals())
    let trial = PamTrial(show: Output.note) { try prompter.pin(for: $0, by: .now + timeout) }
    try trial.run(for: account, policy: policy)
    return trial.hasAskedForPIN
  }

  func show(_ changes: [PamChange], in folder: PamFolder) throws {
    for change in changes {
      let path = folder.path(of: change.service).escaped
      let lines =
        change.after == nil
        ? ["\(path): removed, so the vendor's file applies again."]
        : [path + (change.vendorPath.map { ", starting from \($0):" } ?? ":")] + change.diff
      try Output.result(lines.joined(separator: "\n") + "\n")
    }
  }

  private func consequences(of mode: PamMode) -> [String] {
    var lines: [String]
    switch mode {
    case .secondFactor:
      lines = [
        "Users with an enrolled key need their password and the key.",
        "Users with no key need their password alone, as before.",
        "SSH logins cannot reach the key: there, users with an enrolled key are refused.",
      ]
    case .passwordless(let policy):
      lines = [
        "The key replaces the password, which stays as the fallback.",
        "Users with no key, and SSH logins, are asked for the password as before.",
      ]
      if policy == .touch {
        lines.append("Anyone at this machine passes while the key is left in.")
      }
    }
    return lines
  }

  private func effects(of mode: PamMode, on reaches: [PamReach], skipping skipped: [SkippedRule])
    -> [String]
  {
    var lines: [String] = []
    let followers = Set(reaches.flatMap(\.followers)).sorted()
    if !followers.isEmpty {
      lines.append("It also applies to \(followers.joined(separator: ", ")).")
    }
    if mode == .passwordless(.verify) {
      lines += reaches.flatMap(\.lockers).map {
        "In \($0), type the key's PIN and touch the key. If it refuses your password, unplug the key."
      }
    }
    if !skipped.isEmpty { lines.append("When the key is used, these rules are skipped:") }
    return lines + skipped.map { "  \($0.service): \($0.text)" }
  }
}
