import Glibc
import KeyGate
import KeyGateOpenSSH
import KeyGateSSH

extension Run {
  func sshAgent() throws -> Ending {
    let agent = try SSHAgent()
    if invocation.has(.serve) {
      try agent.serve()
    } else if invocation.has(.stop) {
      try Output.result(
        try agent.stop() ? "The SSH agent has ended." : "The SSH agent was not running.")
    } else if agent.isBesideForwardedAgent {
      // A shell's start-up file must not complain of this, and `Match exec` must not match.
      try Output.result("# This login has a forwarded agent, so SSH_AUTH_SOCK stays as it is.")
      return .failed(status: 1)
    } else {
      try agent.start()
      // ssh's `Match exec` discards the output, and must not change any shell's ordinary agent.
      guard !Output.isDiscarded else { return .done }
      for (name, value) in try agent.takeOver() {
        try Output.result("export \(name)=\(value.shellQuoted)")
      }
      if isatty(STDOUT_FILENO) == 1 { explainSSHAgent() }
    }
    return .done
  }

  /// For a person who ran it without `eval`.
  private func explainSSHAgent() {
    Output.note(#"note: To use it in this shell, run `eval "$(keygate ssh-agent)"`."#)
    let files = SSHKeyFile.all()
    for file in files where file.identity == nil {
      Output.note("note: \(file.name.escaped) has a passphrase, so add it with `ssh-add`.")
    }
    if files.isEmpty {
      Output.note(
        "note: ~/.ssh has no key for a security key. `ssh-keygen -t ed25519-sk` makes one.")
    }
  }
}
