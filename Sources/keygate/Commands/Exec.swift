import KeyGate
import KeyGateEngine
import KeyGateOS
import KeyGateWrappers

extension Run {
  /// Returns only if the command could not be started.
  func exec() throws -> Ending {
    do {
      _ = try SecretBinding.all(in: invocation)
      let program = try Program(invocation.program, via: invocation.value(.via))
      let (permit, secrets) = try including(program.gatingWrapper).approve(program)
      try program.replaceThisProcess(with: permit, adding: secrets)
    } catch let failure as Program.Failure {
      Output.report(failure.error)
      return .failed(status: failure.status)
    }
  }

  /// The real program is run in the wrapper's place, so one request stands for both.
  private func including(_ wrapper: Wrapper?) throws -> Run {
    guard let wrapper else { return self }
    return try Run(
      invocation.adding(wrapperFlags: wrapper.options, usualPolicy: gate().settings.policy))
  }

  private func approve(_ program: Program) throws -> (Permit, secrets: [[UInt8]: SecretBytes]) {
    let bindings = try SecretBinding.all(in: invocation)
    let gate = try gate()
    var request = try request("Run a command", on: gate)
    request.command = program.spelling
    request.secrets = bindings.map(\.name)

    guard bindings.isEmpty else {
      let vault = try prompting { try gate.openVault(request, with: $0, cancellation: $1) }
      let entries = try bindings.map { ($0.variable, try $0.entry(from: vault.contents)) }
      terminal?.line("Approved, with \(counted(entries.count, "secret")).", .good)
      return (vault.permit, Dictionary(uniqueKeysWithValues: entries))
    }
    if !invocation.has(.fresh), let permit = try gate.admitByGrace(request) { return (permit, [:]) }
    let approval = try prompting { try gate.authenticate(request, with: $0, cancellation: $1) }
    terminal?.line("Approved with \(approval.keyName.quoted).", .good)
    // Where no window can be opened, the next command simply asks again.
    if gate.settings.grace > .zero { try? gate.openGraceWindow(after: approval, for: nil) }
    return (Permit(approval), [:])
  }
}
