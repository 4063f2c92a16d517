import Glibc
import KeyGateOpenSSH
import KeyGateProcess
import KeyGateSSH

// The offer to make KeyGate the SSH agent.
extension Setup {
  var usesSSH: Bool { ProgramSearch.helper("ssh") != nil && access(SSHKeyFile.folder, F_OK) == 0 }

  func sshAgent() async throws {
    let agent = try SSHAgent()
    let config = try SSHConfigFile(for: agent)
    if config.usesKeyGate {
      say("ssh asks through KeyGate already.")
    } else {
      guard try offer(config) else { return }
    }
    guard variable("SSH_AUTH_SOCK") != agent.path else { return }
    say(
      "git's signatures and `ssh-add` do not read that file, so no limit that you set with `ssh-add` reaches KeyGate yet."
    )
    say("For them, put this in your shell's start-up file:")
    say(#"  eval "$(keygate ssh-agent)""#)
  }

  private func offer(_ config: SSHConfigFile) throws -> Bool {
    let hasKeys = !SSHKeyFile.all().isEmpty
    say(
      "As your SSH agent, KeyGate says which login or commit a touch is for. These lines turn that on:"
    )
    for line in config.linesToAdd { say("  \(line)") }
    if !hasKeys {
      say("You have no SSH key on a security key yet. `ssh-keygen -t ed25519-sk` makes one.")
    }
    if config.namesAnotherAgent {
      say("The file has an IdentityAgent line already, and that one wins wherever it applies.")
    }
    guard try agrees("Add them to \(config.path.escaped)?", byDefault: hasKeys) else {
      return false
    }
    try config.add()
    say("Added. Your other keys still go to the agent that you had.")
    return true
  }
}
