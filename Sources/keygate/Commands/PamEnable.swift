import KeyGate
import KeyGateDoctor
import KeyGateOS
import KeyGatePAMEditor
import KeyGateProof
import KeyGateWire

extension Run {
  func pamEnable() async throws {
    let policy = try invocation.policy()
    _ = try Account(inSystemStore: systemUser)
    let settings = try await KeyGateContext(systemUser: systemUser).settings()
    let isPasswordless = invocation.has(.passwordless)
    let mode = PamMode(
      isPasswordless ? .passwordless : .secondFactor,
      policy ?? max(settings.policy, isPasswordless ? .verify : .touch),
      isRemote: invocation.has(.remote), opensKeyring: invocation.has(.keyring))
    if mode.opensKeyring { try checkCanOpenKeyring(in: mode) }

    try await enablePAM(for: operand, mode: mode, needsTrial: true)
    if mode.opensKeyring, try await systemContext().keysThatMayHoldPassword().isEmpty {
      Output.note("note: Next, run `\(sealingCommand)`. Until then, the keyring stays locked.")
    }
  }

  private func checkCanOpenKeyring(in mode: PamMode) throws {
    guard mode.isPasswordless else {
      throw invocation.misuse(
        "--keyring needs --passwordless. A typed password opens the keyring anyway.")
    }
    guard mode.policy > .touch else {
      throw invocation.misuse(
        "--keyring needs the key's PIN or a fingerprint, so leave out --policy touch.")
    }
    guard !mode.isRemote else {
      throw invocation.misuse("--keyring never works through SSH, so leave out --remote.")
    }
  }

  /// Shows the change and what the person will see, and makes it. A locker gets the arrangement
  /// that suits it. Leave out the trial only if one has just passed under the same policy.
  func enablePAM(for service: String, mode: PamMode, needsTrial: Bool) async throws {
    let account = try Account(inSystemStore: systemUser)
    let timeout = try await KeyGateContext(systemUser: systemUser).settings().timeout
    let setup = PamSetup()
    let enabling = try {
      defer { finish() }
      return try PamEnabling(mode, for: service, in: setup, triedBy: account) {
        needsTrial ? try trial(for: account, timeout: timeout) : nil
      }
    }()
    guard let enabling else {
      return try Output.result("\(service) is set up this way already. Nothing was changed.")
    }
    let changes = enabling.changes
    try show(changes, in: setup.folder)
    let outlook = PamOutlook(
      service: service, mode: mode, asksForPIN: enabling.asksForPIN, changes: changes,
      folder: setup.folder)
    try Output.result(outlook.lines.map(\.escaped).joined(separator: "\n"))
    if !mode.isPasswordless { try showWhoMustUseAKey(in: mode) }
    guard !invocation.has(.dryRun) else {
      return try Output.result("A dry run: nothing was changed.")
    }
    try enabling.apply()
    let enabled = changes.filter { $0.after?.keyGateLines.isEmpty == false }.map(\.service)
    let names = enabled.isEmpty ? service : enabled.joined(separator: " and ")
    try Output.success("Enabled KeyGate for \(names).")
    try Output.result(
      "Try it in another terminal while a root shell is open. "
        + "To undo it: `keygate pam disable \(service)`. Backups are in \(setup.backups.path).")
  }

  /// After a start from nothing, this is how root sees that an account has not enrolled again.
  private func showWhoMustUseAKey(in mode: PamMode) throws {
    let listed = try PamAccounts().load().entries(allowingRemote: mode.isRemote)
    let names = listed.map(\.name.escaped).joined(separator: ", ")
    try Output.result("Only these accounts must use a key: \(names).")
    for user in PamDoctor().users() where user.level != .ok {
      try Output.result(user.lines.joined(separator: "\n"))
    }
  }

  private func trial(for account: Account, timeout: Duration) throws -> PamTrial {
    Output.note("First, a trial: authenticating \(account.name.quoted) through the PAM module.")
    let prompter = Prompter(on: terminal, try holdSignals())
    return PamTrial(show: Output.note) { try prompter.pin(for: $0, by: .now + timeout) }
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
