import CLinux
import Glibc
import KeyGate
import KeyGateOS
import KeyGateProcess

extension Run {
  /// `keygate ssh`. It stays as ssh's parent to serve the forwarded socket, and ends as ssh does.
  func ssh() throws -> Never {
    guard let program = try? ProgramSearch.resolve(Array("ssh".utf8)),
      let unwrapped = ProgramSearch.helper("ssh")
    else {
      throw KeyGateError(.notFound, "There is no `ssh` on PATH.", hint: "Install OpenSSH's client.")
    }
    guard let settings = try SSHSettings(of: invocation.program, unwrapped) else {
      StartingState.restore()
      // Should ssh find a host where KeyGate saw none, it only prints its settings.
      withCStrings(["ssh", "-G"].map { Array($0.utf8) } + invocation.program) {
        _ = execv(program.cString, $0)
      }
      throw SystemError()
    }
    let signals = try SignalRelay()
    let sockets = try AgentSockets(settings)
    let supervisor = try SSHSupervisor(
      starting: program, sockets.arguments, signals, sockets)
    Ending.exit(asSSHThatEndedWith: supervisor.run())
  }
}
