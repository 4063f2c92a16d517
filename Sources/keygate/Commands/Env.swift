import Glibc
import KeyGate
import KeyGateAgent
import KeyGateExec
import KeyGateOS
import KeyGateProcess

extension Run {
  func env() async throws -> Permit {
    let sources = try invocation.secretSources()
    let format = try invocation.format(or: Assignments.sh)
    guard !sources.isEmpty else {
      throw invocation.misuse(
        "Nothing is chosen: give --secret, --secret-prefix, --secret-file or --env-file.")
    }
    for case .secret(_, let variable) in sources { try format.check(name: variable) }
    let owner = invocation.has(.secretFile) ? Self.ownerOfFiles : nil

    let approved = try await prompting(context()) {
      try await $0.environment(from: sources, allowsGrace: !invocation.has(.fresh))
    }
    for variable in approved.variables { try format.check(variable) }
    for remark in approved.remarks { Output.note("note: \(remark)") }
    let files = try SecretFiles(for: approved.variables)
    let holder = try owner.map(files.handOver)
    let values = approved.variables.map { variable in
      (variable.name, holder.flatMap { files.path(for: variable, heldBy: $0) } ?? variable.value)
    }
    try show(format.text(assigning: values))
    return approved.authorization.permit
  }

  /// With no command to end with, files last as long as the session: a terminal, a job or a service.
  /// The parent is often a mere subshell, so it serves only where the session has no other leader.
  private static var ownerOfFiles: pid_t {
    let leader = getsid(0)
    return leader > 0 && leader != getpid() && ProcessStatus(of: leader) != nil ? leader : getppid()
  }
}
