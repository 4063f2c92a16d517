import KeyGate
import KeyGateOS

extension Run {
  /// Returns only if the command could not be started.
  func exec() async throws -> Ending {
    do {
      // A slip in the flags is reported before a missing program is.
      _ = try SecretBinding.all(in: invocation)
      let program = try Program(invocation.program, via: invocation.value(.via))
      try await including(program.gatingWrapper).approveAndStart(program)
    } catch let failure as Program.Failure {
      Output.report(failure.error)
      return .failed(status: failure.status)
    }
  }

  /// The real program is run in the wrapper's place, so one request stands for both.
  private func including(_ wrapper: Wrapper?) async throws -> Run {
    guard let wrapper else { return self }
    let settings = try await context().settings()
    return try Run(invocation.adding(wrapperFlags: wrapper.options, usualPolicy: settings.policy))
  }

  private func approveAndStart(_ program: Program) async throws -> Never {
    let bindings = try SecretBinding.all(in: invocation)
    let authorization = try await prompting(context()) {
      try await $0.authorizeCommand(
        program.spelling, secrets: bindings.map(\.name), allowsGrace: !invocation.has(.fresh))
    }
    var entries: [[UInt8]: SecretBytes] = [:]
    for binding in bindings {
      entries[binding.variable] = try authorization.secrets[binding.name].map(binding.entry)
    }
    if !entries.isEmpty {
      terminal?.line("Approved, with \(counted(entries.count, "secret")).", .good)
    } else if let approval = authorization.approval {
      terminal?.line("Approved with \(approval.keyName.quoted).", .good)
    }
    try program.replaceThisProcess(with: authorization.permit, adding: entries)
  }
}
