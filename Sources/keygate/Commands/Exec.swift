import KeyGate
import KeyGateExec
import KeyGateOS

extension Run {
  /// Returns only if the command could not be started.
  func exec() async throws -> Ending {
    do {
      // A slip in the flags is reported before a missing program is.
      let hasOwnSecrets = try !invocation.secretSources().isEmpty
      let program = try Program(invocation.program, via: invocation.value(.via))
      // `exec` with no secrets is a guard, whatever secrets a wrapper adds.
      let isGuard = program.isGuarded || !(hasOwnSecrets || invocation.has(.via))
      try await includingWrapper(of: program).approveAndStart(program, isGuard: isGuard)
    } catch let failure as Program.Failure {
      Output.report(failure.error)
      return .failed(status: failure.status)
    }
  }

  /// The real program is run in the wrapper's place, so one request stands for both.
  private func includingWrapper(of program: Program) async throws -> Run {
    guard let wrapper = program.wrapper else { return self }
    let settings = try await context().settings()
    return try Run(
      invocation.adding(
        wrapperFlags: wrapper.options, usualPolicy: settings.policy,
        withFresh: program.isGuarded || !wrapper.hasGuard))
  }

  private func approveAndStart(_ program: Program, isGuard: Bool) async throws -> Never {
    var context = try context()
    context.host.isGuard = isGuard
    let approved = try await prompting(context) {
      try await $0.authorizeCommand(
        program.spelling, environment: invocation.secretSources(),
        decryptsAgeFiles: invocation.has(.age),
        allowsGrace: !invocation.has(.fresh))
    }
    let permit = approved.authorization.permit
    let secrets = approved.variables.filter { $0.secretName != nil }
    let files = try SecretFiles(for: approved.variables)
    let environment = try CommandEnvironment(approved.variables, files: files)
    if !secrets.isEmpty {
      terminal?.line(
        "Approved, with \(counted(approved.authorization.secrets.count, "secret")).", .good)
    } else if let approval = approved.authorization.approval {
      terminal?.line("Approved with \(approval.keyName.quoted).", .good)
    }
    for remark in approved.remarks { Output.note("note: \(remark)") }
    noteNamesThatNoShellReads(among: secrets)
    let hidden = invocation.has(.mask) ? valuesToHide(of: approved) : []
    var output = try MaskedOutput(hiding: hidden)
    guard output.isOpen || !files.isEmpty else {
      try program.replaceThisProcess(with: permit, in: environment)
    }
    try Supervisor.run(program, with: permit, in: environment, files: files, output: &output) {
      Ending.exit(asCommandThatHad: permit, waitStatus: $0)
    }
  }

  /// For variables that took their names from their secrets. One that was given a name is as meant.
  private func noteNamesThatNoShellReads(among secrets: [EnvironmentVariable]) {
    let given = ([invocation] + invocation.wrappers).flatMap(\.secretOptions).map(\.1)
    for variable in secrets {
      let name = variable.name
      guard let secret = variable.secretName, secret.hasSuffix(name),
        !name.isAlphanumeric(or: "_") || name.utf8.first?.isDigit == true,
        !given.contains("\(name)=\(secret)")
      else { continue }
      let last = name.split(separator: "/").last ?? "VAR"
      let word = String(last.map { $0.isASCII && ($0.isLetter || $0.isNumber) ? $0 : "_" })
      let readable = word.utf8.first?.isDigit == true ? "_\(word)" : word
      Output.note(
        "note: No shell can read a variable named \(name.quoted). "
          + "Give it a name with `--secret \(readable)=\(secret.shellQuoted)`.")
    }
  }

  /// The secrets themselves, since a variable may have one in a longer text.
  private func valuesToHide(of approved: AuthorizedEnvironment) -> [SecretBytes] {
    let released = approved.authorization.secrets
    let secrets = approved.variables.filter { $0.secretName != nil }
    let short = secrets.filter { variable in
      let secret = variable.secretName.flatMap { released[$0] } ?? variable.value
      return SecretMasker.isTooShortToHide(secret) && secret.count > 0
    }
    if !short.isEmpty {
      Output.note(
        "note: --mask leaves values of under \(SecretMasker.shortestTelling) bytes alone, since hiding them would spoil other output: "
          + "\(short.map(\.name.escaped).joined(separator: ", ")).")
    }
    return released.values.filter { !SecretMasker.isTooShortToHide($0) }
  }
}
