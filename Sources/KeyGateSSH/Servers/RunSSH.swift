import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGateProof

/// Runs ssh with the user's arguments, and returns its status as `waitpid` gives it.
package func runSSH(_ arguments: [[UInt8]]) throws -> Int32 {
  guard let program = try? ProgramSearch.resolve(Array("ssh".utf8)),
    let unwrapped = ProgramSearch.helper("ssh")
  else {
    throw KeyGateError(.notFound, "There is no `ssh` on PATH.", hint: "Install OpenSSH's client.")
  }
  guard let settings = try SSHSettings(of: arguments, unwrapped) else {
    StartingState.restore()
    // Should ssh find a host where KeyGate saw none, it only prints its settings.
    withCStrings(["ssh", "-G"].map { Array($0.utf8) } + arguments) {
      _ = execv(program.cString, $0)
    }
    throw SystemError()
  }
  let signals = try SignalRelay()
  let sockets = try AgentSockets(settings)
  let supervisor = try SSHSupervisor(
    starting: program, sockets.arguments, signals, sockets)
  return supervisor.run()
}
