import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGateStore

/// The login that a command under sudo belongs to.
package enum SSHLogin {
  /// sudo hides where the forwarded socket is, so this takes that from the programs that started
  /// this one. It also takes on the groups of the user whose login it is, and returns that user.
  /// With no sudo, that is the user named `fallback`.
  package static func adopt(orThatOf fallback: String) throws -> Account {
    let user = try Account(inSystemStore: variable("SUDO_USER") ?? fallback)
    try systemCall { setgroups(user.groups.count, user.groups) }
    for (process, _) in ProcessStatus.ancestors
    where process > 1 && variable("SSH_AUTH_SOCK") == nil {
      for (name, value) in ProcessStatus.environment(of: process)
      where ["SSH_AUTH_SOCK", "SSH_CONNECTION", "TMUX", "STY"].contains(name) {
        setenv(name, value.cString, 1)
      }
    }
    return user
  }
}
