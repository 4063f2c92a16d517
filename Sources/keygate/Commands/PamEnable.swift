import KeyGate

extension Run {
  func pamEnable() throws {
    let policy = try invocation.policy()
    let account = try systemAccount(named: invocation.value(.user))
    let gate = try Gate(.system(account))
    let mode: PamMode =
      invocation.has(.passwordless)
      ? .passwordless(policy ?? max(gate.settings.policy, .verify))
      : .secondFactor(policy ?? gate.settings.policy)
    let setup = PamSetup()
    let changes = try setup.changes(enabling: mode, for: operand)
    guard !changes.isEmpty else {
      return try Output.result("\(operand) is set up this way already. Nothing was changed.")
    }

    guard try !gate.listKeys().isEmpty else {
      throw KeyGateError(
        .nothingEnrolled, "\(account.name.quoted) has no key for PAM, so nothing was changed.",
        hint: "Run `sudo keygate enroll --system` first.")
    }
    Output.note("First, a trial: authenticating \(account.name.quoted) through the PAM module.")
    try prompting { prompter, _ in
      try PamTrial(show: Output.note) {
        try prompter.pin(for: $0, by: .now + gate.settings.timeout)
      }
      .run(for: account, policy: mode.policy)
    }

    try show(changes, in: setup.folder)
    try Output.result(consequences(of: mode, in: setup.folder).joined(separator: "\n"))
    guard !invocation.has(.dryRun) else {
      return try Output.result("A dry run: nothing was changed.")
    }
    try setup.apply(changes)
    try Output.success("Enabled KeyGate for \(changes.map(\.service).joined(separator: " and ")).")
    try Output.result(
      "Try it in another terminal while a root shell is open. "
        + "To undo it: `keygate pam disable \(operand)`. Backups are in \(setup.backups.path).")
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

  private func consequences(of mode: PamMode, in folder: PamFolder) -> [String] {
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
    let followers = folder.services(including: operand)
    if !followers.isEmpty {
      lines.append("It also applies to \(followers.joined(separator: ", ").escaped).")
    }
    if mode.policy == .verify {
      lines += ([operand] + followers).filter(PamRequest.blindServices.contains).map {
        "\($0) gives what is typed to the first prompt, so a password can cost one of the key's PIN tries."
      }
    }
    return lines
  }
}
