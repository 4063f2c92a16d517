import KeyGate

extension Run {
  /// Returns only if the command could not be started.
  func exec() throws -> Int32 {
    do {
      let bindings = try SecretBinding.all(in: invocation)
      let program = try Program(invocation.program)
      try program.replaceThisProcess(adding: approve(program, releasing: bindings))
    } catch let failure as Program.Failure {
      Output.report(failure.error)
      return failure.status
    }
  }

  private func approve(_ program: Program, releasing bindings: [SecretBinding]) throws -> [String:
    SecretBytes]
  {
    let gate = try gate()
    var request = try request("Run a command", on: gate)
    request.command = program.spelling
    request.secrets = bindings.map(\.name)

    guard bindings.isEmpty else {
      let vault = try prompting { try gate.openVault(request, with: $0, cancellation: $1) }
      let entries = try bindings.map { ($0.variable, try $0.entry(from: vault)) }
      terminal?.line("Approved, with \(counted(entries.count, "secret")).", .good)
      return Dictionary(uniqueKeysWithValues: entries)
    }
    if try !invocation.has(.fresh) && gate.admitByGrace(request) { return [:] }
    let approval = try prompting { try gate.authenticate(request, with: $0, cancellation: $1) }
    terminal?.line("Approved with \(approval.keyName.quoted).", .good)
    // Where no window can be opened, the next command simply asks again.
    if gate.settings.grace > .zero { try? gate.openGraceWindow(after: approval, for: nil) }
    return [:]
  }
}
