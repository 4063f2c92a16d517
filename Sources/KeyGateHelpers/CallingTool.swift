import Glibc
import KeyGateOS
import KeyGateProcess

/// Finds the program that has started this one as its helper, and may start it again and again for
/// one command of the person's.
package enum CallingTool {
  /// Each call that a script makes is a command of its own, so a shell is never the tool.
  private static let shells: Set = ["sh", "dash", "ash", "bash", "zsh", "ksh", "fish"]

  /// `git fetch --all` reaches its helper through several of git's own programs, and a shell.
  package static var outermostGit: pid_t? {
    var git: pid_t?
    var hasPassedShell = false
    for (id, name) in ancestorsInJob {
      if name == "git" || name.hasPrefix("git-") {
        git = id
        hasPassedShell = false
      } else if shells.contains(name), !hasPassedShell {
        hasPassedShell = true
      } else {
        break
      }
    }
    return git
  }

  /// Nil for a helper that a person or a script runs.
  package static var parent: pid_t? {
    let caller = ancestorsInJob.first { !isShellForThisCallAlone($0.id) }
    guard let caller, !shells.contains(caller.name) else { return nil }
    return caller.id
  }

  /// Most AWS libraries start a helper through `sh -c`.
  private static func isShellForThisCallAlone(_ process: pid_t) -> Bool {
    let words = contentsOfSmallFile("/proc/\(process)/cmdline")?.split(separator: 0) ?? []
    guard words.count == 3, words[1].elementsEqual("-c".utf8) else { return false }
    let arguments = words[2].split(separator: UInt8(ascii: " ")).dropFirst().map(Array.init)
    return arguments == (try? processArguments())
  }

  private static var ancestorsInJob: [(id: pid_t, name: String)] {
    ProcessStatus.ancestors.prefix { getpgid($0.id) == getpgrp() }.map { ($0.id, $0.status.name) }
  }
}
