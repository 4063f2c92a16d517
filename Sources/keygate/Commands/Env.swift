import Glibc
import KeyGate
import KeyGateEngine
import KeyGateOS

extension Run {
  func env() async throws -> Permit {
    let sources = try invocation.secretSources()
    let format = try invocation.format(or: Assignments.sh)
    guard !sources.isEmpty else {
      throw invocation.misuse(
        "Nothing is chosen: give --secret, --secret-prefix, --secret-file or --env-file.")
    }
    for case .secret(_, let variable) in sources { try format.check(name: variable) }
    let hasFiles = invocation.has(.secretFile)
    // With no command to end with, files last as long as a grace window could.
    let owner = hasFiles ? try GraceWindows.anchor(for: getppid()) : nil

    let approved = try await prompting(context()) {
      try await $0.environment(from: sources, allowsGrace: !invocation.has(.fresh))
    }
    for variable in approved.variables { try format.check(variable) }
    let files = try SecretFiles(for: approved.variables)
    let holder = try owner.map(files.handOver)
    let values = approved.variables.map { variable in
      (variable.name, holder.flatMap { files.path(for: variable, heldBy: $0) } ?? variable.value)
    }
    try show(format.text(assigning: values))
    return approved.authorization.permit
  }
}
