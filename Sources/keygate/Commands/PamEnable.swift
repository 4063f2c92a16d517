import Glibc
import KeyGate
import KeyGateAdmin
import KeyGateEngine
import KeyGateOS

extension Run {
  func pamEnable() async throws {
    let policy = try invocation.policy()
    _ = try Account(inSystemStore: systemUser)
    let settings = try await KeyGateContext(systemUser: systemUser).settings()
    let isPasswordless = invocation.has(.passwordless)
    let mode = PamMode(
      isPasswordless ? .passwordless : .secondFactor,
      policy ?? max(settings.policy, isPasswordless ? .verify : .touch),
      isRemote: invocation.has(.remote))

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

    if mode.isRemote {
      guard try await !context.remoteKeys().isEmpty else {
        throw KeyGateError.noRemoteKey(of: account.name)
      }
    } else if try await context.keys().isEmpty {
      throw KeyGateError(
        .nothingEnrolled, "\(account.name.quoted) has no key for PAM, so nothing was changed.",
        hint: "Run `sudo keygate enroll --system` first.")
    }
    try SystemStore().prepare()
    try checkExcusesNobody(changes, in: mode, for: service)
    // A key can demand its PIN under any policy.
    var asksForPIN = try PamDoctor.needsPIN(account, under: mode.policy)
    if needsTrial {
      Output.note("First, a trial: authenticating \(account.name.quoted) through the PAM module.")
      let timeout = try await context.settings().timeout
      asksForPIN = try runTrial(for: account, in: mode, timeout: timeout)
    }
    for change in changes {
      try PamReach(of: change.service, in: setup.folder).checkLockers(mode, asksForPIN: asksForPIN)
    }

    try show(changes, in: setup.folder)
    let outlook = PamOutlook(
      service: service, mode: mode, asksForPIN: asksForPIN, changes: changes, folder: setup.folder)
    try Output.result(outlook.lines.map(\.escaped).joined(separator: "\n"))
    if !mode.isPasswordless { try showWhoMustUseAKey(in: mode) }
    guard !invocation.has(.dryRun) else {
      return try Output.result("A dry run: nothing was changed.")
    }
    try setup.apply(changes)
    let enabled = changes.filter { $0.after?.keyGateLines.isEmpty == false }.map(\.service)
    let names = enabled.isEmpty ? service : enabled.joined(separator: " and ")
    try Output.success("Enabled KeyGate for \(names).")
    try Output.result(
      "Try it in another terminal while a root shell is open. "
        + "To undo it: `keygate pam disable \(service)`. Backups are in \(setup.backups.path).")
  }

  /// After a start from nothing, this is how root sees that an account has not enrolled again.
  private func showWhoMustUseAKey(in mode: PamMode) throws {
    let listed = try PamAccounts().load().accounts.filter { mode.isRemote || !$0.isRemoteOnly }
    let names = listed.map(\.name.escaped).joined(separator: ", ")
    try Output.result("Only these accounts must use a key: \(names).")
    for user in PamDoctor().users() where user.level != .ok {
      try Output.result(user.lines.joined(separator: "\n"))
    }
  }

  /// Leaving `--remote` out is too easily done by mistake to switch off someone's second factor.
  private func checkExcusesNobody(_ changes: [PamChange], in mode: PamMode, for service: String)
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

  /// Returns whether the key asked for its PIN.
  private func runTrial(for account: Account, in mode: PamMode, timeout: Duration) throws -> Bool {
    defer { finish() }
    // As in sudo, the real user is the one whose login has the forwarded socket.
    if mode.isRemote {
      let user = try adoptSSHLogin()
      try systemCall { setreuid(user.id, 0) }
    }
    defer { setreuid(0, 0) }
    let prompter = Prompter(terminal, try holdSignals())
    let trial = PamTrial(show: Output.note) { try prompter.pin(for: $0, by: .now + timeout) }
    try trial.run(for: account, in: mode)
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
}
